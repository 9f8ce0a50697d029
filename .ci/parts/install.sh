# The install line of docs/install.md, from a git URL, and then the demo through the command that it installed.
git init --quiet project
tar -xf "$WORK/project.tar" -C project
git -C project add --all
git -C project -c user.name=CI -c user.email=ci@example.invalid commit --quiet --message 'The files under test'

export UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin
unset UV_PYTHON # the line must choose one itself
line=$(grep -m 1 '^uv tool install .*git+URL$' "$WORK/source/docs/install.md")
${line/URL/file://$PWD/project} --quiet
rm -rf project

bin/facewire track demo --live -o faces.jsonl
python -c '
import json
faces = [json.loads(line)["faces"] for line in open("faces.jsonl")]
assert sum(map(bool, faces)) > 0.9 * len(faces) > 0'
