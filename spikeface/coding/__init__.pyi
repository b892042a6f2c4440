from .closed_form import activity as activity
from .decisions import UNDECIDED as UNDECIDED
from .decisions import Decisions as Decisions
from .ranks import Code as Code
from .ranks import CodeLike as CodeLike
from .ranks import Population as Population
from .ranks import as_code as as_code
from .ranks import firing_order as firing_order
