"""The cores and memory that this process may use: the least that the machine, a container's
control groups and SLURM allow. Not every cluster enforces what SLURM grants, so both are read."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MEMBERSHIP = Path("/proc/self/cgroup")
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """How many cores this process may keep busy."""
    import loky

    limits = [loky.cpu_count(), _slurm_cores()]
    for group in _control_groups("cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:
            allowed_us, period_us = quota
            limits.append(math.ceil(allowed_us / period_us))
    return int(min(limit for limit in limits if limit > 0))


def usable_memory_gb() -> float:
    """How much more memory this process and its workers may take, in GB."""
    import psutil

    limits_bytes = [
        _slurm("MEM_PER_NODE") * 2**20,
        _slurm("MEM_PER_CPU") * 2**20 * (_slurm_cores() or 1),
    ]
    for group in _control_groups("memory"):
        limits_bytes += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
    granted_bytes = [limit for limit in limits_bytes if limit > 0]
    return float(min([psutil.virtual_memory().available, *granted_bytes]) / 1e9)


def _slurm_cores() -> int:
    return _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE")


def _slurm(name: str) -> int:
    """One of SLURM's grants (memory is in MiB), or 0 if it sets no such limit."""
    text = os.environ.get(f"SLURM_{name}", "")
    return int(text) if text.isdecimal() else 0


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control groups and of all above them, in versions 1 and 2."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            root = _CONTROL_GROUPS / controller if controllers else _CONTROL_GROUPS
            group = Path(name.lstrip("/"))
            yield from (root / level for level in (group, *group.parents))


def _numbers(file: Path) -> list[int]:
    """The numbers in a control group's file; none if it cannot be read, or says "max"."""
    with suppress(OSError, ValueError):
        return [int(word) for word in file.read_text().split()]
    return []
