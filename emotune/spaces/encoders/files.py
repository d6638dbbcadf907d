"""The names of the files in a space's directory."""

GRAPH_FILE = "model.onnx"
ADAPTER_FILE = "adapter.safetensors"
HEADS_FILE = "heads.safetensors"
TOKENIZER_FILE = "tokenizer.json"
CONFIG_FILE = "config.json"
GRAPH_VERSION = 2  # increment when a change to `write_graph` invalidates the cached graphs
