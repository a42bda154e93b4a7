"""The models that the optimisers fit."""
