"""Fine-tuning of spaces."""

from emotune.core.extras import require_extra

require_extra("train", "Training")
