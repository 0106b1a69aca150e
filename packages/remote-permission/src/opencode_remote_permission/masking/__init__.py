"""Masks secrets without hiding what would run. docs/masking.md is the manual."""

from .masker import Masker, mask

__all__ = ["Masker", "mask"]
