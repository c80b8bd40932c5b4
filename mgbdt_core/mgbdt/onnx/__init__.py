"""Export to ONNX, and the graph builder that layers and losses write themselves into."""

from mgbdt.graph import Graph, Value
from mgbdt.onnx.exporting import to_onnx

__all__ = ["Graph", "Value", "to_onnx"]
