"""The no-core shell model: oscillator bases, forces and two solvers. No JAX."""

from nucjax.solver.basis.channel import Channel
from nucjax.solver.forces import find_force
from nucjax.solver.forces.force import Force
from nucjax.solver.forces.momentum import MomentumForce

__all__ = ["Channel", "Force", "MomentumForce", "find_force"]
