//! Ordinary work with real tools, which must leave the real caches as they were.

use std::path::Path;
use std::process::Command;

use crate::machine::{Machine, WRITE, every_host};
use crate::network::Site;

fn home_listing(machine: &Machine) -> String {
    machine.shell("find ~ -mindepth 1 -name .windlass -prune -o -printf '%p %s %T@\\n' | sort").exits(0).out
}

#[track_caller]
fn works(machine: &Machine, flags: &[&str], steps: &[&str]) {
    let before = home_listing(machine);
    machine.allows_with(&[&WRITE, flags].concat(), steps);
    assert_eq!(home_listing(machine), before);
}

/// For slow tools: the full tier as every user, and each weaker host once.
fn most_hosts() -> impl Iterator<Item = Machine> {
    let mut seen = Vec::new();
    every_host().filter(move |machine| {
        let is_new = !seen.contains(&machine.has_broker);
        seen.extend((!machine.has_namespaces).then_some(machine.has_broker));
        machine.has_namespaces || is_new
    })
}

#[test]
fn a_cache_is_warm_and_writable_and_the_real_one_untouched() {
    for machine in every_host() {
        machine.write("../home/.cache/tool/old", "real");
        let cache = "cd ${XDG_CACHE_HOME:-~/.cache}";
        if machine.has_namespaces {
            works(&machine, &[], &[&format!("{cache} && grep real tool/old && echo changed > tool/old")]);
        }
        works(&machine, &[], &[&format!("{cache} && mkdir -p tool && echo kept > tool/new")]);
        works(&machine, &[], &[&format!("{cache} && grep kept tool/new")]);
    }
}

#[test]
fn a_c_program_is_compiled_and_debugged() {
    for machine in most_hosts() {
        machine.write("a.c", "int answer(int half) { return 2 * half; }\nint main(void) { return answer(21) - 42; }");
        let debug = "gdb -nx -batch -ex 'break answer' -ex run -ex continue ./a 2>&1 | tee /dev/stderr";
        works(
            &machine,
            &[],
            &["cc -g a.c -o a && ./a", &format!("{debug} | grep -c -e half=21 -e 'exited normally' | grep 2")],
        );
    }
}

#[test]
fn pytest_runs_multiprocessing_asyncio_and_a_terminal() {
    const TESTS: &str = "import asyncio, multiprocessing, pty, pytest
@pytest.mark.parametrize('method', ['fork', 'spawn', 'forkserver'])
def test_pool(method):
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(abs, [-1]) == [1]
def test_manager():
    with multiprocessing.Manager() as manager:
        assert manager.list([1])[0] == 1
def test_asyncio():
    assert asyncio.run(asyncio.to_thread(int)) == 0
def test_terminal(tmp_path):
    pid, terminal = pty.fork()
    if pid == 0:
        pty.os.execlp('sh', 'sh', '-c', 'tty && echo > /dev/tty')
    assert pty.os.waitpid(pid, 0)[1] == 0
";
    for machine in most_hosts() {
        machine.write("test_work.py", TESTS);
        let selection = if machine.has_broker { "" } else { "-k 'not manager and not forkserver'" };
        works(&machine, &[], &[&format!("python3 -m pytest -q --basetemp=temporary {selection}")]);
    }
}

/// The flags and the address with which a confined command gets `file`: from a listed host, where there is a proxy.
fn publish(machine: &Machine, file: &str) -> (Vec<&'static str>, String) {
    if !machine.has_broker {
        return (Vec::new(), format!("./{file}"));
    }
    let site = Site::serving("127.0.0.2", std::fs::read(machine.path(file)).unwrap());
    (vec!["--allow-host", "127.0.0.2"], format!("http://{}/{file}", site.address))
}

#[test]
fn pip_installs_into_a_virtual_environment() {
    const WHEEL: &str = "tiny-1-py3-none-any.whl";
    for machine in most_hosts() {
        machine.write("../home/.cache/pip/old", "");
        machine.write("wheel/tiny.py", "");
        machine.write("wheel/tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n");
        machine.write("wheel/tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n");
        machine.write("wheel/tiny-1.dist-info/RECORD", "");
        machine.shell(&format!("cd wheel && python3 -m zipfile -c ../{WHEEL} *")).exits(0);
        let (flags, address) = publish(&machine, WHEEL);
        // Pip runs from the wheel that `ensurepip` would take seconds to install.
        let pip = "venv/bin/python $(venv/bin/python -c 'import ensurepip as e, sysconfig, glob; \
            print(*glob.glob((sysconfig.get_config_var(\"WHEEL_PKG_DIR\") or e.__path__[0] + \"/_bundled\") + \"/pip-*\")[:1])')/pip";
        let install = format!("{pip} install --no-index --disable-pip-version-check {address}");
        works(&machine, &flags, &["python3 -m venv --without-pip venv", &install, "venv/bin/python -c 'import tiny'"]);
    }
}

#[test]
fn npm_installs_a_package_and_runs_a_script() {
    for machine in most_hosts() {
        machine.write("../home/.npm/old", "");
        machine.write("../home/.npmrc", "audit=false\nupdate-notifier=false\n//registry.test/:_authToken=dummy\n");
        machine.write("package/package.json", r#"{"name": "tiny", "version": "1.0.0"}"#);
        machine.write("package/index.js", "");
        machine.write("package.json", r#"{"scripts": {"postinstall": "node test.js"}}"#);
        machine.write("test.js", "require('tiny'); require('child_process').execSync('touch tested')");
        machine.shell("tar czf tiny.tgz package").exits(0);
        let (flags, address) = publish(&machine, "tiny.tgz");
        works(&machine, &flags, &[&format!("npm install {address}"), "npm run postinstall && test -e tested"]);
    }
}

#[test]
fn cargo_builds_from_a_warm_cache() {
    // Where any user can reach it, and outside the rigs, whose files change owner.
    let shared = testkit::Rig::new(crate::machine::BINARY);
    let toolchain = Path::new(env!("CARGO")).ancestors().nth(2).unwrap();
    let is_system = ["/usr", "/usr/local"].iter().any(|system| toolchain == Path::new(system));
    let copy = |how| Command::new("cp").arg(how).args(["bin", "lib"]).arg(&shared.root).current_dir(toolchain).output();
    assert!(is_system || ["-al", "-a"].into_iter().any(|how| copy(how).unwrap().status.success()));
    for machine in most_hosts() {
        let machine = machine.env("PATH", &format!("{}/bin:/usr/local/bin:/usr/bin:/bin", shared.root.display()));
        let fetch = "cargo new -q --lib ../tiny && git -C ../tiny add . && git -C ../tiny commit -qm first && \
            cargo init -q --name app && cargo add -q --git file://$PWD/../tiny && cargo fetch && rm -rf ../tiny";
        machine.shell(fetch).exits(0);
        works(&machine, &[], &["cargo run | grep Hello"]);
    }
}
