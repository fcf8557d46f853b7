"""The workloads in PyTorch, in full float32, with CUDA graphs on a GPU."""

import gc
import math
import time

import torch
from pytorch_forms import CONVOLVED_FORMS, FORMS, TorchConvolutions, TorchNetwork
from workloads import ADAM, ADAMW, JOB_EPOCHS, MASKED_LAYER, Setting, Timing

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_TIMED_STEPS = 200


def measure(workload, setting: Setting, together=lambda: None):
    """Time the workload. `together` waits for the other processes."""
    torch.set_num_threads(setting.threads)
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.compiler.reset()
    gc.collect()
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
    x, y = (torch.from_numpy(array).to(DEVICE) for array in workload.data())
    started = clock()
    work, units = _TASKS[workload.task](workload, setting, x, y)
    work(warm_up=True)
    start_up = clock() - started
    seconds = []
    for _ in range(workload.rounds):
        together()
        started = clock()
        work(warm_up=False)
        seconds.append(clock() - started)
    on_device = torch.cuda.max_memory_allocated() if DEVICE == "cuda" else None
    return Timing(min(seconds) / units, start_up, on_device)


def training_step(form, workload, x, y, compiled):
    """A function that trains `form` on a batch (members, runs), and returns the losses.

    `x` and `y` are (runs, rows of a run, columns).
    """
    kind, settings = (torch.optim.Adam, ADAM) if workload.dropout else (torch.optim.AdamW, ADAMW)
    options = {"fused": True, "capturable": x.is_cuda}
    optimizer = kind(form.parameters, settings["rate"], weight_decay=settings["decay"], **options)

    def losses(runs):
        shape = (len(runs), workload.batch_size, -1)
        inputs, targets = (array.index_select(0, runs.ravel()).view(shape) for array in (x, y))
        if workload.dropout:
            wide = form(inputs, stop=MASKED_LAYER)
            output = form(
                wide,
                start=MASKED_LAYER,
                mask=_mask(wide.shape).as_strided(wide.shape, wide.stride()),
            )
        else:
            output = form(inputs)
        return ((output - targets) ** 2).mean(dim=(1, 2))

    losses = _compile(losses, compiled)

    def step(runs):
        optimizer.zero_grad()
        each = losses(runs)
        each.sum().backward()
        optimizer.step()
        return each.detach()

    @torch.no_grad
    def start_afresh():
        """In place, so that a recorded graph or a compiled step serves the next job too."""
        for weights in form.parameters:
            weights.uniform_(-0.2, 0.2)
        if state := [x for each in optimizer.state.values() for x in each.values()]:
            torch._foreach_zero_(state)

    step.start_afresh = start_afresh
    return step


def _train(workload, setting, x, y):
    # PyTorch may always read its batches in runs, and shuffling is left out of its time.
    run = 1 if workload.dropout else math.gcd(workload.batch_size, 64)
    timed = _TIMED_STEPS if workload.dropout else min(_TIMED_STEPS, workload.steps)
    if is_job := workload.task == "job":
        timed = JOB_EPOCHS * workload.steps
    x, y = (array.view(-1, run, array.shape[1]) for array in (x, y))
    shape = (timed, setting.chunk, workload.batch_size // run)
    order = torch.randint(len(x), shape, device=DEVICE)
    forms = _forms(workload, setting)
    steps = [training_step(form, workload, x, y, setting.compiled) for form in forms]
    replays = [_graphed(step, order[0].clone()) for step in steps]

    def work(warm_up):
        for step, replay in zip(steps, replays, strict=True):
            if is_job:
                step.start_afresh()
            for runs in order[: 2 if warm_up else timed]:
                replay(runs)

    return work, (1 if is_job else timed) * len(steps) * setting.chunk


def _evaluate(workload, setting, x, y):
    blocks = x.expand(setting.chunk, -1, -1).chunk(setting.blocks, dim=1)

    def prepare(form):
        network = _compile(form, setting.compiled)
        return _graphed(torch.no_grad(lambda: torch.cat([network(part) for part in blocks], 1)))

    calls = [prepare(form) for form in _forms(workload, setting)]

    def work(warm_up):
        return torch.cat([call().clone() for call in calls[: 2 if warm_up else None]]).cpu()

    return work, len(calls) * setting.chunk


def _sample(workload, setting, x, y):
    """A chunk holds draws of the one network. The layers before the mask run once."""
    network = TorchNetwork(workload.layers).to(DEVICE)
    if setting.form == "halved":
        return _sample_halved(workload, setting, network.requires_grad_(False), x)
    form = FORMS[setting.form]([network] * setting.chunk)
    wide = torch.empty(workload.rows, workload.layers[MASKED_LAYER], device=DEVICE)
    blocks = wide.expand(setting.chunk, -1, -1).chunk(setting.blocks, dim=1)
    after_mask = _compile(lambda x, mask: form(x, start=MASKED_LAYER, mask=mask), setting.compiled)

    @torch.no_grad
    def draw():
        mask = _mask((setting.chunk, 1, wide.shape[1]))
        return torch.cat([after_mask(part, mask) for part in blocks], 1)

    draw, calls = _graphed(draw), math.ceil(workload.draws / setting.chunk)

    def work(warm_up):
        wide.copy_(network(x, stop=MASKED_LAYER).detach())
        return torch.cat([draw().clone() for _ in range(2 if warm_up else calls)]).cpu()

    return work, calls * setting.chunk


def _sample_halved(workload, setting, network, x):
    """As in nucjax, a draw multiplies the kept units, or subtracts the dropped ones if fewer."""
    first, last = network.layers[MASKED_LAYER:]
    kernel, chunks = 2 * first.weight.T.contiguous(), math.ceil(workload.draws / setting.chunk)

    def draw(wide, of_all, chosen, signs, subtracts):
        rows, weights = (a.index_select(0, chosen.ravel()) for a in (wide, kernel))
        weights = weights.view(*chosen.shape, -1) * signs[..., None]
        start = torch.addcmul(first.bias[:, None], subtracts[..., None], of_all)
        hidden = start.baddbmm_(weights.mT, rows.view(*chosen.shape, -1)).relu_()
        return last.weight @ hidden + last.bias

    draw = _compile(draw, setting.compiled)

    def work(warm_up):
        is_kept = _mask((2 if warm_up else chunks, setting.chunk, len(kernel))) > 0
        subtracts = is_kept.sum(2, keepdim=True) > len(kernel) // 2
        is_real, chosen = (is_kept != subtracts).float().topk(len(kernel) // 2)
        choices = list(zip(chosen, is_real * (1 - 2 * subtracts), subtracts.float(), strict=True))
        outputs = []
        for block in x.chunk(setting.blocks):
            wide = network(block, stop=MASKED_LAYER).T.contiguous()
            of_all = kernel.T @ wide
            outputs.append(torch.cat([draw(wide, of_all, *choice) for choice in choices]))
        return torch.cat(outputs, 2).cpu()

    return work, chunks * setting.chunk


_TASKS = {"train": _train, "job": _train, "evaluate": _evaluate, "sample": _sample}


def _forms(workload, setting):
    for _ in range(math.ceil(workload.members / setting.chunk)):
        # Stacking copies the weights, and their values do not affect the speed.
        network = TorchNetwork(workload.layers, workload.activation)
        if workload.positions > 1:
            network = TorchConvolutions(workload.layers)
        yield (FORMS | CONVOLVED_FORMS)[setting.form]([network.to(DEVICE)] * setting.chunk)


def _mask(shape):
    """Of 0 and 2, from one random bit each, as in nucjax."""
    size = math.prod(shape)
    words = torch.randint(2**16, (math.ceil(size / 16), 1), dtype=torch.int32, device=DEVICE)
    bits = (2 * words >> torch.arange(16, dtype=torch.int32, device=DEVICE)) & 2
    return bits.ravel()[:size].view(shape).float()


def _compile(function, compiled):
    return torch.compile(function, dynamic=False) if compiled else function


def _graphed(function, *inputs):
    """On a GPU, record `function` once, so that a replay launches all its kernels."""
    if DEVICE == "cpu":
        return function
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(2):
            function(*inputs)
    with torch.cuda.graph(graph, stream=side):
        output = function(*inputs)

    def replay(*values):
        for buffer, value in zip(inputs, values, strict=True):
            buffer.copy_(value)
        graph.replay()
        return output

    # The graph does not keep the weights and the optimizer's state alive.
    replay.recorded = function
    return replay


def clock():
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()
