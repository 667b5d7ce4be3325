"""Talks to the scripted server through the official SDKs. sdks.rs runs this and plays the model."""

import json
import os
from typing import Any

import anthropic
import openai
import pytest

SYSTEM = "Be brief. " * 500
SCHEMA: dict[str, Any] = {"type": "object", "properties": {"file_path": {"type": "string"}}}
INPUTS = [{"file_path": "組.txt"}, {"file_path": "b.txt"}]
RESULTS = ["one", "two"]
MAX_TOKENS = 100


def user(content: object) -> dict[str, object]:
    return {"role": "user", "content": content}


def check_messages() -> None:
    # Strict validation holds every event to the SDK's own types.
    api = anthropic.Anthropic(max_retries=0, _strict_response_validation=True).messages
    fixed: dict[str, Any] = {
        "model": "claude-sonnet-5-6",
        "max_tokens": MAX_TOKENS,
        "system": [{"type": "text", "text": SYSTEM, "cache_control": {"type": "ephemeral"}}],
        "tools": [{"name": "Read", "input_schema": SCHEMA}],
    }

    def stream(history: list[Any]) -> anthropic.types.Message:
        with api.stream(messages=history, **fixed) as events:
            return events.get_final_message()

    history: list[Any] = [user("Read both")]
    first = stream(history)
    calls = [block for block in first.content if block.type == "tool_use"]
    assert [block.text for block in first.content if block.type == "text"] == ["Reading 組."]
    assert (first.stop_reason, [call.input for call in calls]) == ("tool_use", INPUTS)

    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": text}
        for call, text in zip(calls, RESULTS, strict=True)
    ]
    history += [{"role": "assistant", "content": first.content}, user(results)]
    second = api.create(messages=history, **fixed)
    assert second.stop_reason == "end_turn"
    assert second.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens != 0

    cut = stream([user("Ramble")])
    assert (cut.stop_reason, cut.usage.output_tokens) == ("max_tokens", MAX_TOKENS)
    with pytest.raises(anthropic.APIError, match="overloaded_error"):
        stream([user("Break")])
    with pytest.raises(anthropic.RateLimitError):
        stream([user("Throttle")])


def check_responses() -> None:
    api = openai.OpenAI(max_retries=0, _strict_response_validation=True).responses
    fixed: dict[str, Any] = {
        "model": "gpt-6.2-sol",
        "max_output_tokens": MAX_TOKENS,
        "instructions": SYSTEM,
        "tools": [{"type": "function", "name": "Read", "parameters": SCHEMA, "strict": False}],
        "store": False,
    }

    def last_event(text: str) -> openai.types.responses.ResponseStreamEvent:
        with api.stream(input=text, **fixed) as events:
            return list(events)[-1]

    with api.stream(input="Read both", **fixed) as events:
        first = events.get_final_response()
    calls = [item for item in first.output if item.type == "function_call"]
    assert (first.output_text, [json.loads(call.arguments) for call in calls]) == ("Reading 組.", INPUTS)

    history: list[Any] = [user("Read both"), *first.output]
    history += [
        {"type": "function_call_output", "call_id": call.call_id, "output": text}
        for call, text in zip(calls, RESULTS, strict=True)
    ]
    second = api.create(input=history, **fixed)
    assert second.output_text == "Done."
    assert second.usage.input_tokens > second.usage.input_tokens_details.cached_tokens >= 1024

    assert last_event("Ramble").type == "response.incomplete"
    assert last_event("Break").type == "error"
    with pytest.raises(openai.RateLimitError):
        last_event("Throttle")


def check_chat() -> None:
    client = openai.OpenAI(base_url=os.environ["KUMI_LOCAL_URL"], max_retries=0, _strict_response_validation=True)
    api = client.chat.completions
    fixed: dict[str, Any] = {
        "model": client.models.list().data[0].id,
        "max_completion_tokens": MAX_TOKENS,
        "tools": [{"type": "function", "function": {"name": "Read", "parameters": SCHEMA, "strict": True}}],
    }

    def opening(text: str) -> list[Any]:
        return [{"role": "system", "content": SYSTEM}, user(text)]

    def stream(text: str) -> openai.types.chat.ChatCompletion:
        with api.stream(messages=opening(text), stream_options={"include_usage": True}, **fixed) as events:
            return events.get_final_completion()

    first = stream("Read both").choices[0].message
    calls = [call for call in first.tool_calls or [] if call.type == "function"]
    assert (first.content, [json.loads(call.function.arguments) for call in calls]) == ("Reading 組.", INPUTS)

    history: list[Any] = [*opening("Read both"), first]
    history += [
        {"role": "tool", "tool_call_id": call.id, "content": text} for call, text in zip(calls, RESULTS, strict=True)
    ]
    second = api.create(messages=history, **fixed)
    assert second.choices[0].message.content == "Done."
    assert second.usage and second.usage.prompt_tokens_details
    assert second.usage.prompt_tokens > (second.usage.prompt_tokens_details.cached_tokens or 0) >= 1024

    with pytest.raises(openai.LengthFinishReasonError):
        stream("Ramble")
    with pytest.raises(openai.APIError, match="Overloaded"):
        stream("Break")
    with pytest.raises(openai.RateLimitError):
        stream("Throttle")


if __name__ == "__main__":
    check_messages()
    check_responses()
    check_chat()
