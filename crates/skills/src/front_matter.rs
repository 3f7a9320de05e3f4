//! The name and the description at the top of a SKILL.md.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::files::{one_line, parse_yaml};

const LONGEST_NAME: usize = 64;
pub(crate) const LONGEST_DESCRIPTION: usize = 1024;

#[derive(Deserialize)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
}

/// The name is empty if none is given.
pub(crate) fn parse(text: &str) -> Result<(String, String), String> {
    let block = &block(text).ok_or("it has no front matter. Begin it with `description:` between lines of ---")?;
    let Fields { name, description } = match parse_yaml(&block.join("\n")) {
        Ok(fields) => fields,
        Err(_) => Fields { name: salvage(block, "name")?, description: salvage(block, "description")? },
    };
    let description = one_line(&description.unwrap_or_default(), LONGEST_DESCRIPTION);
    if description.is_empty() {
        return Err("it has no description. Add a line `description: WHEN TO USE IT` to its front matter".into());
    }
    Ok((one_line(&name.unwrap_or_default(), LONGEST_NAME), description))
}

fn block(text: &str) -> Option<Vec<&str>> {
    let mut lines = text.trim_start().lines().flat_map(|line| line.split('\r'));
    let is_fence = |line: &&str| line.trim() == "---";
    lines.next().filter(is_fence)?;
    let length = lines.clone().position(|line| is_fence(&line))?;
    Some(lines.take(length).collect())
}

/// People write prose where YAML wants quotes. So one entry is read by itself, and as prose unless it is quoted.
fn salvage(block: &[&str], key: &str) -> Result<Option<String>, String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let margin = block.iter().filter(|line| !line.trim().is_empty()).map(|line| indent(line)).min().unwrap_or(0);
    let mut entries = block.iter().enumerate().filter(|(_, line)| indent(line) == margin).filter_map(|(at, line)| {
        let (_, value) = line.split_once(':').filter(|(name, _)| name.trim().trim_matches(['"', '\'']) == key)?;
        Some((at, value))
    });
    let Some((at, first)) = entries.next() else { return Ok(None) };
    if entries.next().is_some() {
        return Err(format!("its front matter has `{key}` twice. Remove one"));
    }
    let more = block.iter().skip(at + 1).take_while(|line| line.trim().is_empty() || indent(line) > margin);
    let value = more.fold(first.trim().to_owned(), |value, line| value + "\n" + line);
    match parse_yaml::<BTreeMap<String, Option<String>>>(&format!("{key}: {value}")) {
        Ok(mut entry) => Ok(entry.remove(key).flatten()),
        Err(_) if value.starts_with(['"', '\'']) => {
            Err(format!("the quotes of its `{key}` do not match. Correct them"))
        }
        Err(_) => Ok(Some(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_yaml_are_both_read() {
        for (written, read) in [
            ("description: Build for AWS: ECS", "Build for AWS: ECS"),
            ("description: It's for: this\n  and: that", "It's for: this and: that"),
            ("description: [WIP] soon", "[WIP] soon"),
            ("description: `make` it", "`make` it"),
            ("description: 1.50", "1.50"),
            ("description: no", "no"),
            ("description: >-\n  folded: a\n\n  b\nhint: <time: 7d>", "folded: a b"),
            ("description: \"a \\\"b\\\"\" # note\nz: 1\nz: 2", "a \"b\""),
            ("metadata:\n  description: inner\nlist: [\ndescription: outer", "outer"),
            ("shared: &it aliased\ndescription: *it", "aliased"),
        ] {
            assert_eq!(parse(&format!("---\nname: n\n{written}\n---\nbody")), Ok(("n".into(), read.into())));
        }
    }

    #[test]
    fn what_cannot_be_read_says_why() {
        for (text, why) in [
            ("# Title", "no front matter"),
            ("---\ndescription: open", "no front matter"),
            ("---\n---", "no description"),
            ("---\nname: n\ndescription:\n---", "no description"),
            ("---\ndescription: \"open\n---", "quotes"),
            ("---\ndescription: a\ndescription: b\n---", "twice"),
        ] {
            assert!(parse(text).unwrap_err().contains(why), "{text}");
        }
    }
}
