//! `--oss`. Every local provider is given an address of the test's own, so that no usual port is tried.

use testkit::{Model, Rig};

use crate::{assert_has, assert_turned_away, dead_url, rig};

fn serve(rig: &Rig, urls: [&str; 3]) {
    for (id, url) in ["llamacpp", "ollama", "lmstudio"].into_iter().zip(urls) {
        rig.configure(&format!("[model_providers.{id}]\nbase_url = '{url}'"));
    }
}

#[test]
fn it_takes_the_first_server_that_has_the_model() {
    let (rig, (dead, _reserved), ollama, studio) = (rig(), dead_url(), Model::http(), Model::http());
    serve(&rig, [&dead, &ollama.url, &studio.url]);
    ollama.offer(&["nomic-embed-text", "qwen:latest", "granite:latest"]);
    studio.offer(&["gemma"]);
    for (args, provider, model) in [
        (&["--oss"][..], "ollama", "qwen:latest"),
        (&["--oss", "-m", "granite"], "ollama", "granite"),
        (&["--oss", "-c", "model=granite"], "ollama", "granite"),
        (&["--oss", "-m", "gemma"], "lmstudio", "gemma"),
        (&["--oss", "-m", "unlisted"], "ollama", "unlisted"),
        (&["--oss", "--local-provider", "lmstudio"], "lmstudio", "gemma"),
    ] {
        let run = rig.run(&[&["exec", "go"], args].concat()).exits(0);
        assert_has(&run.err, &format!("model: {model}\nprovider: {provider}\n"));
    }
    assert_eq!((rig.requests().len(), ollama.requests().len(), studio.requests().len()), (0, 4, 2));
}

#[test]
fn with_none_it_says_what_it_tried() {
    let (rig, (dead, _reserved), empty) = (rig(), dead_url(), Model::http());
    serve(&rig, [&dead, &dead, &empty.url]);
    empty.offer(&[]);
    let run = rig.run(&["exec", "--oss", "go"]);
    assert_has(&run.err, &dead);
    assert_turned_away(&rig, run, 1, "lmstudio: it has no model loaded");
}
