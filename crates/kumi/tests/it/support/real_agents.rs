//! Other vendors' real agents, run against the scripted server and with no network.

use std::process::Command;
use std::{env, thread};

use kumi_testkit::{API_KEY, Block, Value, call, json};

use super::{Running, World};

/// Runs the test again where only loopback exists, and says whether this is that run.
pub(crate) fn is_cut_off() -> bool {
    const INSIDE: &str = "KUMI_TEST_IS_CUT_OFF";
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let mut again = Command::new("bwrap");
    again.args(
        "--unshare-net --unshare-pid --die-with-parent --dev-bind / / --proc /proc".split(' '),
    );
    again.arg(env::current_exe().unwrap()).args(["--include-ignored", "--exact"]);
    again.arg(thread::current().name().unwrap());
    again.env_clear().env(INSIDE, "1").env("PATH", env::var_os("PATH").unwrap());
    let output = again.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    false
}

/// Starts `command` on a machine whose three agents are all pointed at the scripted server.
pub(crate) fn start_with_agents(world: &World, mut command: Command) -> Running {
    let url = format!("{}/v1", world.server.url());
    // Codex keeps its MCP servers in the same file.
    if !world.path("~/.codex/config.toml").exists() {
        world.write(
        "~/.codex/config.toml",
        &format!(
            "model = 'scripted'\nmodel_provider = 'test'\nweb_search = 'disabled'\n\
             check_for_update_on_startup = false\nanalytics.enabled = false\n\
             features = {{plugins = false, multi_agent = false}}\n[model_providers.test]\n\
             name = 'test'\nbase_url = '{url}'\nenv_key = 'OPENAI_API_KEY'\nwire_api = 'responses'\n"
        ),
    );
    }
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": url, "apiKey": API_KEY},
        "models": {"scripted": {"limit": {"context": 100_000, "output": 4000}}},
    });
    let opencode = json!({
        "model": "test/scripted",
        "provider": {"test": provider},
        "agent": {"title": {"disable": true}},
    });
    let off = [
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_MODELS_FETCH",
    ];
    command.envs(world.server.env(world.wire));
    command.envs(off.map(|name| (name, "1"))).env("npm_config_offline", "true");
    command.env("OPENAI_API_KEY", API_KEY).env("OPENCODE_CONFIG_CONTENT", opencode.to_string());
    Running::start(&mut command)
}

/// A call of one of Kumi's team tools, under the name that `agent` gives it.
pub(crate) fn team_call(agent: &str, tool: &str, input: Value) -> Block {
    let prefix = match agent {
        "claude" => "mcp__kumi__",
        "codex" => "mcp__kumi--",
        "opencode" => "kumi_",
        _ => "",
    };
    call(format!("{prefix}{tool}"), input)
}
