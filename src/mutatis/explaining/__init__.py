"""What would have to change for a model to accept a person, and what that costs each group."""

from mutatis.explaining.answers import recourse
from mutatis.explaining.gaps import RecourseGap, recourse_gap

__all__ = ["RecourseGap", "recourse", "recourse_gap"]
