"""Export to ONNX, and the graph builder that layers and losses write themselves into."""

from mgbdt.onnx.exporting import to_onnx
from mgbdt.onnx.graph import Graph, Value

__all__ = ["Graph", "Value", "to_onnx"]
