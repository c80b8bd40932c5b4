"""Compose fits of the one training loop: branches, stages, bagged members and a head."""

from mgbdt.ensemble.member import Member
from mgbdt.ensemble.model import Model

__all__ = ["Member", "Model"]
