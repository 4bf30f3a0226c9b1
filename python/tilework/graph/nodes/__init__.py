"""Operations: their attributes, validation and shape rules."""
# ruff: noqa: F403

from tilework.graph.nodes.control import *
from tilework.graph.nodes.convolution import *
from tilework.graph.nodes.elementwise import *
from tilework.graph.nodes.indexing import *
from tilework.graph.nodes.matrix import *
from tilework.graph.nodes.movement import *
from tilework.graph.nodes.op import *
from tilework.graph.nodes.quantization import *
from tilework.graph.nodes.recurrent import *
from tilework.graph.nodes.reduction import *
from tilework.graph.nodes.rotary import *
from tilework.graph.nodes.sampling import *
from tilework.graph.nodes.signal import *
from tilework.graph.nodes.spatial import *
from tilework.graph.nodes.window import *
