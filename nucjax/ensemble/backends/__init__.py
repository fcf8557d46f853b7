"""Where members run and are kept: threads, devices, hosts, the GPU kernel and checkpoints."""
