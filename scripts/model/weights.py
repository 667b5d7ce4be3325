"""Chooses an open model and fetches its weights from the Hugging Face hub."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError

from convert import SOURCE_FILES, convert

NOT_SERVED = (HfHubHTTPError, EntryNotFoundError)


@dataclass(frozen=True)
class Model:
    name: str
    weights: Path
    context_tokens: int
    chat_template: Path | None = None
    caveat: str | None = None
    server_options: tuple[str, ...] = ()


def fetch(cache: Path) -> Model:
    try:
        return qwen(cache)
    except NOT_SERVED as error:
        print(f"The hub did not serve Qwen3 ({type(error).__name__}); using SmolLM2.", file=sys.stderr)
    try:
        return smollm(cache)
    except NOT_SERVED as error:
        sys.exit(f"error: could not download a model: {error}\nhint: check the network, or set a provider's API key")


def qwen(cache: Path) -> Model:
    """Trained to call tools, Apache-2.0, fits a laptop, and spends no slow CPU tokens on thinking."""
    name = "Qwen3-4B-Instruct-2507"
    weights = cache / "models" / f"{name}-Q4_K_M.gguf"
    if not weights.exists():
        hf_hub_download(f"unsloth/{name}-GGUF", weights.name, local_dir=weights.parent)
    # The model can take far more, but every 7,000 tokens of context cost a gigabyte of memory.
    return Model(name, weights, context_tokens=24_576)


def smollm(cache: Path) -> Model:
    name = "SmolLM2-1.7B-Instruct"
    weights = cache / "models" / f"{name}-Q8_0.gguf"
    if not weights.exists():
        source = weights.with_name(name)
        for file in SOURCE_FILES:
            hf_hub_download(f"HuggingFaceTB/{name}", file, local_dir=source)
        print(f"Converting {name} to GGUF.", file=sys.stderr)
        convert(source, source / weights.name)
        (source / weights.name).replace(weights)
        shutil.rmtree(source)
    return Model(
        name,
        weights,
        context_tokens=8192,
        chat_template=Path(__file__).with_name("tools.jinja"),
        caveat=f"{name} is too weak to do real work: such a model only shows the machinery.",
        # Portable builds of llama.cpp convert half-precision numbers in software, which dominates a long prompt.
        server_options=("--flash-attn", "off", "--cache-type-k", "f32", "--cache-type-v", "f32"),
    )
