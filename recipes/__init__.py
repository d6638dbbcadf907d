"""Rebuilds the weights that emotune ships. Run from a checkout: this package is not installed."""

from emotune.core.extras import require_extra

require_extra("train", "Rebuilding the weights")
