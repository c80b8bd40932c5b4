"""The small graph of ONNX operators that layers and losses write themselves into."""

from mgbdt.graph.graph import Graph, Value

__all__ = ["Graph", "Value"]
