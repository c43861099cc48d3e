"""The record of a `random_state`. A generator keeps its state, so that its draws go on."""

from typing import Any

from numpy import random

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def encode(seed: Any) -> Any:
    if isinstance(seed, random.RandomState):
        return {"is_legacy": True, "state": seed.get_state(legacy=False)}
    if isinstance(seed, random.Generator | random.BitGenerator):
        return {"is_legacy": False, "state": random.default_rng(seed).bit_generator.state}
    return seed


def decode(record: Any) -> Any:
    if not isinstance(record, dict):
        return record
    state = record["state"]
    bits = {name: getattr(random, name) for name in _BIT_GENERATORS}[state["bit_generator"]]()
    bits.state = state
    return random.RandomState(bits) if record["is_legacy"] else random.Generator(bits)
