//! Thinking signatures and encrypted reasoning. They hold all that is needed to check them, so no state is kept.

use blake3::Hash;

use crate::failure::{Checked, invalid, require};

fn digest(bytes: impl AsRef<[u8]>) -> String {
    blake3::hash(bytes.as_ref()).to_hex()[..16].to_owned()
}

/// Binds thinking to its model and to the prompt that led to it.
pub(crate) fn sign(model: &str, prefix: Hash, thinking: &str) -> String {
    let (model, prefix) = (digest(model), digest(prefix.as_bytes()));
    let proof = digest(format!("{model}{prefix}{thinking}"));
    format!("{model}+{prefix}+{proof}")
}

/// Another model's thinking passes unchecked, because the service drops it without an error.
pub(crate) fn verify(signature: &str, model: &str, prefix: Hash, thinking: &str) -> Checked {
    let forged = || invalid("Invalid `signature` in `thinking` block");
    let [signer, bound_to, proof] = signature.split('+').collect::<Vec<_>>()[..] else {
        return Err(forged());
    };
    if proof != digest(format!("{signer}{bound_to}{thinking}")) {
        return Err(forged());
    }
    require!(
        signer != digest(model) || bound_to == digest(prefix.as_bytes()),
        "Invalid `signature` in `thinking` block: the block is bound to a different conversation"
    );
    Ok(())
}

/// OpenAI ties encrypted reasoning to its item, and not to what came before.
pub(crate) fn encrypt(item_id: &str) -> String {
    format!("gAAAAA{}", digest(item_id))
}
