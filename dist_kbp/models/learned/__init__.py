"""Slots that `learn` added to a model: small heads on the encoder pass that the model makes anyway."""
