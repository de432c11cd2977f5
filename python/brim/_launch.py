"""What a launch asks for, and what it and the launch queries answer."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from ctypes import c_int32, c_int64
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

from . import _structs as structs
from ._errors import InvalidArgumentError
from ._library import encode

Extent = int | Sequence[int]
Answer = TypeVar("Answer", "Limits", "Residency", "Report")

_GOALS = {"maximum": 0, "automatic": 2}
_PERCENT = 1
_AUTOMATIC_GROUP_SIZE = -1


@dataclass(frozen=True)
class Grid:
    """Work-groups in up to three dimensions. Dimensions that an extent leaves out are 1."""

    groups: Extent
    group_size: Extent
    local_memory_bytes: int = 0
    cluster_size: Extent = 1
    cooperative: bool = False


@dataclass(frozen=True)
class Policy:
    """How a launch is to run: brim_launch_policy. A number for `occupancy` is a percentage."""

    occupancy: Literal["maximum", "automatic"] | int = "maximum"
    group_size: Literal["automatic"] | int = 0
    label: str | None = None


@dataclass(frozen=True)
class Limits:
    """How large a kernel's groups and grids may be. With `max_group_size` 0, `reason` says why."""

    max_group_size: int
    max_group_extent: tuple[int, int, int]
    recommended_group_size: int
    sub_group_size: int
    max_groups: tuple[int, int, int]
    max_local_memory_bytes: int
    reason: str | None


@dataclass(frozen=True)
class Residency:
    """How many groups run at once. If none can, every count is 0 and `reason` says why."""

    occupancy: float
    limited_by: str
    groups_per_unit: int
    groups_on_device: int
    recommended_groups: int
    cooperative_groups: int
    clusters_on_device: int
    max_cluster_size: int
    estimated: bool
    reason: str | None


@dataclass(frozen=True)
class Report:
    """What a launch got."""

    occupancy: float
    groups_per_unit: int
    groups: int
    group_size: int
    kernels: int


def answer_of(kind: type[Answer], struct: structs.Struct, **converted: Any) -> Answer:
    """The struct's fields of the same names, but for those that are given."""
    return kind(**{field.name: getattr(struct, field.name) for field in fields(kind)} | converted)


def _sizes(extent: Extent, name: str) -> list[int]:
    try:
        sizes = [operator.index(x) for x in (extent if isinstance(extent, Sequence) else [extent])]
    except TypeError:
        sizes = []
    if not 1 <= len(sizes) <= 3:
        raise InvalidArgumentError(f"{name} ({extent!r}) must be one to three integers")
    return sizes


def grid_struct(grid: Grid) -> structs.Grid:
    """The grid as the C library takes it."""
    arrays: dict[str, Any] = {}
    dimensions = 1
    for name, ctype in (("groups", c_int64), ("group_size", c_int32), ("cluster_size", c_int32)):
        sizes = _sizes(getattr(grid, name), name)
        dimensions = max(dimensions, len(sizes))
        arrays[name] = (ctype * 3)(*(*sizes, 1, 1)[:3])
        if arrays[name][: len(sizes)] != sizes:
            raise InvalidArgumentError(
                f"{name} ({getattr(grid, name)}) is too large for any device"
            )
    return structs.Grid(
        dimensions=dimensions,
        cooperative=bool(grid.cooperative),
        local_memory_bytes=grid.local_memory_bytes,
        **arrays,
    )


def policy_struct(policy: Policy | None) -> structs.LaunchPolicy | None:
    """The policy as the C library takes it."""
    if policy is None:
        return None
    if not isinstance(policy, Policy):
        raise InvalidArgumentError(f"policy ({policy!r}) must be a brim.Policy")
    if policy.group_size != "automatic" and not hasattr(policy.group_size, "__index__"):
        raise InvalidArgumentError(
            f"group_size ({policy.group_size!r}) must be 'automatic' or a whole number"
        )
    is_percent = hasattr(policy.occupancy, "__index__")
    if not is_percent and policy.occupancy not in _GOALS:
        raise InvalidArgumentError(
            f"occupancy ({policy.occupancy!r}) must be 'maximum', 'automatic' or a whole percentage"
        )
    return structs.LaunchPolicy(
        label=encode(policy.label),
        occupancy=_PERCENT if is_percent else _GOALS[str(policy.occupancy)],
        occupancy_percent=policy.occupancy if is_percent else 0,
        group_size=_AUTOMATIC_GROUP_SIZE if policy.group_size == "automatic" else policy.group_size,
    )
