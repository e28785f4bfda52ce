"""A/B experiments between strategies. `draftpick.plugins.PipelineExperiment` is the same for teams."""

from draftpick.experiments.strategies import Experiment

__all__ = ["Experiment"]
