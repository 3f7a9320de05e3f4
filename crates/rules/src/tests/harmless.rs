use super::*;

#[test]
fn plain_reading_is_harmless() {
    let chains = ["ls -la *", "cd d && git status || true", "rg -n 'a$' src/*.rs 2>/dev/null | sort | uniq -c | head"];
    let guarded = ["sed -n '1,5p;9,$p' f", "find . -name '*.rs' -o -name *.md", "git log --oneline", "uniq -c f"];
    assert_all(is_harmless, true, &[&chains[..], &guarded].concat());
}

#[test]
fn what_might_write_or_run_is_not() {
    let syntax =
        ["", "ls > f", "ls >&f", "ls $(id)", "cat $x", "A=b ls", "./ls", "ls; rm f", "ls &", "ls 'a", "env ls"];
    let options = ["rg --pre=sh x", "rg x *", "sort -uo f", "sort --out f", "find . -delete", "find *", "uniq a b"];
    let editors = ["sed -n 1p -i f", "sed -n 'w p'", "sed -n '1e id;p'", "sed -i 1p f"];
    let git = ["git add f", "git -c a=b log", "git diff --output=f", "git branch -d b", "git clean -f"];
    assert_all(is_harmless, false, &[&syntax[..], &options, &editors, &git].concat());
}
