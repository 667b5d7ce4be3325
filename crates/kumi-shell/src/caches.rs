//! The tool caches that every command may write. None holds configuration, or programs that are on a `PATH`.

use std::fs;
use std::path::PathBuf;

use crate::env::{self, Env};

struct Tool {
    /// If this is installed, missing folders are made, because a command could not make them.
    program: &'static str,
    /// Overrides `home`.
    variable: Option<&'static str>,
    /// The tool's own folder, under the user's home.
    home: &'static str,
    /// The caches in that folder. The empty name is the folder itself.
    folders: &'static [&'static str],
    /// Lock files, through which it takes turns with its runs outside the sandbox.
    locks: &'static [&'static str],
}

const fn tool(
    program: &'static str,
    variable: Option<&'static str>,
    home: &'static str,
    folders: &'static [&'static str],
) -> Tool {
    Tool { program, variable, home, folders, locks: &[] }
}

const TOOLS: &[Tool] = &[
    // pip, uv, Go's build cache, Deno, Yarn 1 and many more.
    tool("sh", Some("XDG_CACHE_HOME"), ".cache", &[""]),
    #[cfg(target_os = "macos")]
    tool("sh", None, "Library/Caches", &[""]),
    Tool {
        locks: &[".package-cache", ".package-cache-mutate"],
        ..tool("cargo", Some("CARGO_HOME"), ".cargo", &["registry", "git"])
    },
    tool("npm", Some("npm_config_cache"), ".npm", &[""]),
    tool("pnpm", Some("XDG_DATA_HOME"), ".local/share", &["pnpm/store"]),
    tool("yarn", None, ".yarn", &["berry/cache", "berry/index", "berry/metadata"]),
    tool("bun", Some("BUN_INSTALL"), ".bun", &["install/cache"]),
    tool("go", Some("GOPATH"), "go", &["pkg"]),
    tool(
        "gradle",
        Some("GRADLE_USER_HOME"),
        ".gradle",
        &["caches", "daemon", "native", "wrapper", ".tmp"],
    ),
    tool("mvn", None, ".m2", &["repository"]),
    tool("dotnet", None, ".nuget", &["packages"]),
];

/// The caches that exist under `env`'s home, after making those that installed tools lack.
pub(crate) fn prepare(env: &Env) -> Vec<PathBuf> {
    let user = env::folder(env, "HOME").filter(|home| home.is_dir());
    let mut caches = Vec::new();
    for tool in TOOLS {
        let chosen = tool.variable.and_then(|name| env::folder(env, name));
        // A variable may hold a list, whose first folder is the one written.
        let chosen = chosen.and_then(|list| std::env::split_paths(&list).next());
        let Some(home) = chosen.or_else(|| Some(user.as_ref()?.join(tool.home))) else { continue };
        for folder in tool.folders.iter().map(|name| home.join(name)) {
            if !folder.exists() && env::find(env, tool.program).is_some() {
                let _ = fs::create_dir_all(&folder);
            }
            caches.extend(folder.canonicalize());
        }
        caches.extend(tool.locks.iter().flat_map(|name| home.join(name).canonicalize()));
    }
    caches
}
