"""llama-cpp-python on the model in model.gguf."""

import hashlib

from llama_cpp import Llama

model = Llama("model.gguf", n_threads=1, n_threads_batch=1, logits_all=True, verbose=False)
model.eval(list(range(10, 20)))
for token in range(30, 36):
    model.eval([token])
print("result:", hashlib.sha256(model.scores[:16].tobytes()).hexdigest())
