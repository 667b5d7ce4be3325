//! Mutates lines of JSON by their values. Random bytes would hardly ever get past the JSON parser.

use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// Changes the first `size` bytes of `data` within `max_size`, and returns their new length.
pub fn mutate_json_lines(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut dice = fastrand::Rng::with_seed(seed.into());
    let lines = data[..size].split(|byte| *byte == b'\n');
    let mut values: Vec<Value> =
        lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
    if values.is_empty() || dice.u8(..4) == 0 {
        return fuzzer_mutate(data, size, max_size);
    }
    let [from, to] = [(); 2].map(|()| dice.usize(..values.len()));
    match dice.u8(..8) {
        0 => values.swap(from, to),
        1 => values.insert(to, values[from].clone()),
        2 => drop(values.remove(to)),
        3 | 4 => {
            let borrowed = some_part(&mut values[from], &mut dice).clone();
            *some_part(&mut values[to], &mut dice) = borrowed;
        }
        _ => {
            let odd = json!([null, true, 0, -1, 0.5, 1e300, u64::MAX, "", " ", "{", "é", [], {}]);
            *some_part(&mut values[to], &mut dice) = odd[dice.usize(..13)].clone();
        }
    }
    let text: String = values.iter().map(|value| format!("{value}\n")).collect();
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}

fn some_part<'a>(value: &'a mut Value, dice: &mut fastrand::Rng) -> &'a mut Value {
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len()));
    let Some(count) = count.filter(|count| *count > 0 && dice.u8(..5) > 0) else { return value };
    let nth = dice.usize(..count);
    let child = match value {
        Value::Object(fields) => fields.values_mut().nth(nth),
        list => list.get_mut(nth),
    };
    some_part(child.expect("it was counted"), dice)
}
