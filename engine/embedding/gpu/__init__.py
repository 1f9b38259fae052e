"""The TensorRT back end. Nothing here imports TensorRT or PyCUDA until a GPU is asked for."""
