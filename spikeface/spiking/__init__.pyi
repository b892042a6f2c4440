from .recording import Recording as Recording
from .circuit import Circuit as Circuit
from .simulation import Simulation as Simulation
from .stimulus import Stimulus as Stimulus
