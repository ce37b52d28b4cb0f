"""Full float32 on GPUs. Their default, TF32, has 10-bit products that would drown a small edit."""

import sys


def turn_off_tf32() -> None:
    """Turn off TF32 in whichever of PyTorch, TensorFlow and JAX this process has imported."""
    if torch := sys.modules.get("torch"):
        torch.set_float32_matmul_precision("highest")
        backends = torch.backends
        backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = False
        if hasattr(backends, "fp32_precision"):  # from PyTorch 2.9, convolutions follow this too
            backends.fp32_precision = "ieee"
    if tensorflow := sys.modules.get("tensorflow"):
        tensorflow.config.experimental.enable_tensor_float_32_execution(False)
    if jax := sys.modules.get("jax"):
        jax.config.update("jax_default_matmul_precision", "highest")
