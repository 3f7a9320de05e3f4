//! The names under which a model calls tools.

use std::collections::{HashMap, HashSet};

/// What providers take.
const LONGEST: usize = 64;
const MARK_LENGTH: usize = 9;

/// `mcp__SERVER__TOOL` for each pair. A name that is too long, shared or `taken` ends in a mark of its own pair, so
/// that it is the same when a thread is resumed.
pub fn function_names(tools: &[(&str, &str)], mut taken: HashSet<String>) -> Vec<String> {
    let valid = |name: &str| name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let plain: Vec<_> = tools.iter().map(|(server, tool)| format!("mcp__{}__{}", valid(server), valid(tool))).collect();
    let mut uses = HashMap::<&str, usize>::new();
    plain.iter().for_each(|name| *uses.entry(name).or_default() += 1);
    let name = |(plain, (server, tool)): (&String, &(&str, &str))| {
        let mut name = plain.clone();
        let mut mark = hash(&format!("{server}\0{tool}"));
        let mut is_fit = name.len() <= LONGEST && uses[plain.as_str()] == 1;
        while !is_fit || !taken.insert(name.clone()) {
            // Of a long name, it is the tool's part that tells the model most.
            let server: String = valid(server).chars().take(if plain.len() > LONGEST { 16 } else { LONGEST }).collect();
            let stem: String = format!("mcp__{server}__{}", valid(tool)).chars().take(LONGEST - MARK_LENGTH).collect();
            (name, mark, is_fit) = (format!("{stem}_{mark:08x}"), mark.wrapping_add(1), true);
        }
        name
    };
    plain.iter().zip(tools).map(name).collect()
}

/// FNV-1a. The standard library's hash may change with the compiler.
fn hash(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_valid_unique_and_independent_of_order() {
        let (long, longer) = ("x".repeat(80), "x".repeat(81));
        let mut tools = vec![("my-srv", "echo.it"), ("a", "b-c"), ("a", "b_c"), ("a__b", "c"), ("a", "b__c")];
        tools.extend([("日本", "語"), ("a", "taken"), (&long, "tool"), ("a", &long), ("a", &longer)]);
        let taken = HashSet::from(["mcp__a__taken".to_owned()]);
        let mut names = function_names(&tools, taken.clone());
        assert_eq!(names[0], "mcp__my_srv__echo_it");
        assert!(names[7].contains("__tool_"), "{names:?}");
        assert!(names.iter().all(|it| it.len() <= 64 && it.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')));
        assert_eq!(names.iter().chain(&taken).collect::<HashSet<_>>().len(), tools.len() + 1);
        tools.reverse();
        names.reverse();
        assert_eq!(function_names(&tools, taken), names);
    }
}
