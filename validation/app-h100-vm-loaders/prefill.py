"""Times one forward pass of models with random weights, with and without a cached prefix."""

import statistics
import time

import torch
from transformers import DynamicCache, LlamaConfig, LlamaModel

# Layers, hidden size, heads, KV heads and the feed-forward size.
SHAPES = {"llama3-8b": (32, 4096, 32, 8, 14336), "qwen2.5-32b-16-layers": (16, 5120, 40, 8, 27648), "llama3-405b-4-layers": (4, 16384, 128, 8, 53248)}


def seconds(model: LlamaModel, cached: int, tokens: int) -> float:
    times = []
    for _ in range(3):
        cache = DynamicCache()
        if cached:
            model(torch.ones(1, cached, dtype=torch.long), past_key_values=cache)
        torch.cuda.synchronize()
        start = time.perf_counter()
        model(torch.ones(1, tokens, dtype=torch.long).random_(1000), past_key_values=cache)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


if __name__ == "__main__":
    torch.set_default_device("cuda")
    torch.set_default_dtype(torch.bfloat16)
    torch.set_grad_enabled(False)
    print("model,cached,tokens,seconds")
    for name, (layers, hidden, heads, kv_heads, inner) in SHAPES.items():
        sizes = {"num_hidden_layers": layers, "hidden_size": hidden, "num_attention_heads": heads}
        model = LlamaModel(LlamaConfig(num_key_value_heads=kv_heads, intermediate_size=inner, **sizes)).eval()
        for cached, tokens in ((0, 128), (0, 1024), (0, 4096), (0, 32768), (16384, 16), (16384, 2048)):
            print(f"{name},{cached},{tokens},{seconds(model, cached, tokens):.5g}", flush=True)
        del model
