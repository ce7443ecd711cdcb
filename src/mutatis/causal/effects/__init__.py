"""Average treatment effects in the potential-outcome framework (the thesis's section 1.4)."""

from mutatis.causal.effects.front import effect
from mutatis.causal.effects.result import Effect

__all__ = ["Effect", "effect"]
