"""The graph builder: a method for each kind of layer."""

from tilework.graph.layers.matrix import Matrix


class Graph(Matrix):
    """A network, built a layer at a time. A faulty call raises at once and adds nothing.

    An operand is a tensor, an array (which is copied), a number or a `Lazy`. Every method also
    takes `name`, and the hints `target`, `conv_method` and `fast_math`.
    """
