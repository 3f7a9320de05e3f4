use std::os::unix::fs::{PermissionsExt, symlink};

use protocol::SandboxMode;

use super::*;

#[test]
fn a_project_counts_only_once_it_is_trusted() {
    let machine = Machine::new("").file(PROJECT, "allow_git = true\n[projects.'..']\ntrust_level = 'trusted'");
    let machine = machine.file("project/.codex/rules/a.rules", "");
    let config = machine.load();
    assert!(!config.allow_git && config.rule_files.is_empty() && config.permissions.mode == SandboxMode::ReadOnly);
    let ignored = |path| format!("{path} is ignored until you trust the project with --trust.");
    assert_eq!(machine.warnings(), ["project/.codex/rules", PROJECT].map(ignored));

    let machine = machine.trusted();
    let config = machine.load();
    assert!(config.allow_git && config.permissions.mode == SandboxMode::WorkspaceWrite);
    assert_eq!(config.rule_files, [(machine.path("project/.codex/rules/a.rules"), false)]);
}

#[test]
fn an_untrusted_project_gives_no_instructions_and_no_warnings() {
    let machine = Machine::new("projects.'../../project'.trust_level = 'untrusted'").file(PROJECT, "broken");
    let config = machine.file(CODEX, "projects.'../../project'.trust_level = 'trusted'").load();
    assert_eq!((config.trust, config.documents.max_bytes, config.warnings), (Some(false), 0, vec![]));
}

#[test]
fn no_project_decides_where_keys_go() {
    let project = "openai_base_url = 'http://a.test'\n[model_providers.openai]\nbase_url = 'http://a.test'";
    let machine = Machine::new("openai_base_url = 'http://mine.test'").variable("OPENAI_API_KEY", "dummy");
    let machine = machine.file(PROJECT, project).trusted();
    assert_eq!(machine.load().choose(None, None).unwrap().0.base_url, "http://mine.test");
    assert!(machine.warnings()[0].starts_with(&format!("{PROJECT}:2: `model_providers` is ignored in a project")));
}

#[test]
fn trust_covers_folders_and_links_but_no_other_repository() {
    let machine = Machine::new("").within("project/a/b").trusted();
    symlink("project", machine.path("link")).unwrap();
    let machine = machine.within("link/c");
    assert_eq!(machine.load().trust, Some(true));
    assert_eq!(machine.file("project/c/.git/HEAD", "").load().trust, None);
}

#[test]
fn an_empty_git_folder_is_no_root() {
    let machine = Machine::new("").file(PROJECT, "allow_git = true").within("project/sub/.git").within("project/sub");
    assert_eq!(crate::trust(&machine.sources, &machine.cwd).unwrap(), machine.path("project"));
    assert!(machine.load().allow_git);
}

#[test]
fn a_worktree_is_trusted_only_if_its_repository_points_back() {
    let machine = Machine::new("").trusted().file("project/.git/worktrees/w/gitdir", "../../../../real/.git\n");
    let pointer = "gitdir: ../project/.git/worktrees/w\n";
    let machine = machine.file("real/.git", pointer).file("forged/.git", pointer).within("real");
    assert_eq!(machine.load().trust, Some(true));
    assert_eq!(machine.within("forged").load().trust, None);
}

#[test]
fn trusting_keeps_every_byte_that_was_there() {
    let text = "# mine\nmodel = 'é' # no final newline";
    for old in as_windows_saves(text).into_iter().chain([text.into(), b"# caf\xe9\n".into()]) {
        let machine = Machine::new("").file(OWN, &old).file("it's \"a\".b/.git/HEAD", "").within("it's \"a\".b");
        fs::set_permissions(machine.path(OWN), fs::Permissions::from_mode(0o640)).unwrap();
        let machine = machine.trusted();
        let new = fs::read(machine.path(OWN)).unwrap();
        assert!(new.starts_with(&old) && machine.load().trust == Some(true));
        assert_eq!(machine.path(OWN).metadata().unwrap().permissions().mode() & 0o777, 0o640);
        let machine = machine.trusted();
        assert_eq!(fs::read(machine.path(OWN)).unwrap(), new);
    }
}

#[test]
fn trusting_changes_an_earlier_answer_in_place() {
    let machine = Machine::new("");
    let text = format!("[projects.'{}']\ntrust_level = \"untrusted\" # why\n", machine.cwd.display());
    let machine = machine.file(OWN, &text).trusted();
    assert_eq!(fs::read_to_string(machine.path(OWN)).unwrap(), text.replace("untrusted", "trusted"));
}

#[test]
fn trusting_never_writes_to_the_home_of_codex() {
    let machine = Machine::new("").file(CODEX, "# theirs");
    fs::remove_file(machine.path(OWN)).unwrap();
    symlink(machine.path(CODEX), machine.path(OWN)).unwrap();
    assert!(crate::trust(&machine.sources, &machine.cwd).unwrap_err().to_string().contains("Remove the link"));
    assert_eq!(fs::read_to_string(machine.path(CODEX)).unwrap(), "# theirs");
}

#[test]
fn projects_that_are_trusted_at_once_are_all_recorded() {
    let machine = Machine::new("");
    let folders: Vec<_> = (0..8).map(|number| machine.path(&format!("p{number}"))).collect();
    std::thread::scope(|scope| {
        for folder in &folders {
            fs::create_dir(folder).unwrap();
            fs::write(folder.join(".git"), "").unwrap();
            scope.spawn(|| crate::trust(&machine.sources, folder).unwrap());
        }
    });
    let trust = |folder: &PathBuf| crate::load(&machine.sources, folder, &machine.choices).unwrap().trust;
    assert!(folders.iter().all(|folder| trust(folder) == Some(true)));
}
