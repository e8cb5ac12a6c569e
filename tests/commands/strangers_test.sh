#!/usr/bin/env bash
# A stranger's names and strings stay text: in generated source, in dumps, in messages and in what is written.
# shellcheck source=tests/commands/common.sh
source "$(dirname "$0")/common.sh"
export LC_ALL=C

# Ends a comment, a line, a string and a label; a trigraph, a splice, a command, an escape, CSI, and a reversal.
nasty=$'MARK*\n#error MARK"]; \r$(touch pwned)`touch pwned`\e]0;x\a\xc2\x9b\xe2\x80\xae??'
name="$nasty\\"

is_printable() {
  if grep -qE $'[\x01-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]|\xe2\x80\xae' stdout stderr; then
    fail "a control character was printed"
  fi
}

# ---- A file's name, and those of its folders

mkdir -p "$name/*/??/"
source_path="$name/*/??/$name.nsm"
cp tiny.nsm "$source_path"
for device in cpu cuda; do
  expect 0 dump tiny.nsm --stage source --device $device
  grep -v '^// tiny.nsm:' stdout > plain
  expect 0 dump "$source_path" --stage source --device $device
  is_printable
  says stdout '^// MARK'
  if grep MARK stdout | grep -qE '[\\?]'; then fail "a comment could run on into the next line"; fi
  grep -v '^// MARK' stdout | cmp - plain || fail "the name has changed the code"
done
for stage in graph schedule memory kernels; do
  expect 0 dump "$source_path" --stage $stage
  is_printable
done

# is_dot: every quote that is not escaped opens or closes a label, and what is marked lies within labels.
is_dot() {
  is_printable
  if sed -E 's/label="([^"\\]|\\.)*"//g' stdout | grep -q 'MARK'; then fail "text has left its label"; fi
}
for stage in graph schedule; do
  expect 0 dump "$source_path" --stage $stage --format dot
  is_dot
done

# The compiler is given the same text and the same arguments whatever the file is called.
cat > spy <<'END'
#!/bin/sh
for argument; do case $argument in *.c) cat "$argument" ;; *) echo "$argument" ;; esac; done >> seen
exec cc "$@"
END
chmod +x spy
sed -i 's/^const steps = 150/const steps = 2/' "$source_path"
NSM_CC=$PWD/spy NSM_CACHE_DIR=$PWD/cache expect 0 train "$source_path" --device cpu -o trained
is_printable
says seen '^void '
if grep -qE 'MARK|mix\.|\.nsm' seen; then fail "the compiler has seen a user's text"; fi
expect 0 bench "$source_path" --device cpu --seconds 0.01 --profile
is_printable

# ---- Strings and comments

string=${nasty//$'\n'/\\n}
string=${string//$'\r'/}
string="${string//\"/\\\"}\\\\"
printf 'const s = "%s"\n' "$string" > "$name.nsm"
expect 0 check "$name.nsm"
is_printable
for format in text json dot; do
  expect 0 dump "$name.nsm" --stage syntax --format $format
  says stdout MARK
  is_printable
done
is_dot
for line in "const a = require(false, \"$string\")" "const a = 1 + \"$string\"" "import \"$string\"" \
  "const a = b # $string" "data d = file(\"$string\")" "data d = generate(\"$string\")" \
  "forward(x: [1]) = einsum(\"$string\", x)"; do
  printf '%s\n' "$line" > "$name.nsm"
  refuses 1 MARK check "$name.nsm"
  is_printable
done

# ---- Model files

expect 0 data generate burgers -D nu=0.05 -D points=16 -D frames=6 -D trajectories=2 -o runs.h5
# forge OLD NEW: the trained model with one text in place of another of the same length.
forge() {
  sed "s|$1|$2|" trained/model.safetensors > forged
  if cmp -s forged trained/model.safetensors; then fail "the model has no $1"; fi
}
forge '"param.mix.bias":{"dtype":"F32"' '"\\u001b[2JMARK.":{"dtype":"F33"'
refuses 1 'MARK.* has the type F33' eval forged --data runs.h5
is_printable
forge '# A model that compiles' '\\\\u001bMARK ...........'
refuses 1 'unexpected character' eval forged --data runs.h5
says stderr MARK
is_printable

# The stored declaration of the data is never followed.
forge 'generate(\\\\\\"burgers' '    file(\\\\\\"../nope'
before=$(find . | sort)
expect 0 predict forged --data runs.h5 --device cpu -o predicted.h5
[[ $(find . ! -name predicted.h5 | sort) == "$before" ]] || fail "predict has written another file"
[[ ! -e pwned ]] || fail "a shell has run a name"

# ---- Data files

# write_data FILE NAME: two fields, with the name in theirs and in all units.
write_data() {
  "$python" - "$@" << 'END'
import os, sys, h5py, numpy
name = os.fsencode(sys.argv[2])
with h5py.File(sys.argv[1], "w") as file:
    for key, size in (b"t", 6), (b"x", 16):
        file[key] = numpy.arange(size) / size
    for key in b"u" + name, b"v" + name:
        file[key] = numpy.random.default_rng(0).random((20, 6, 16))
    for array in file.values():
        array.attrs["units"] = numpy.bytes_(name)
END
}
label=${name//[]*]/} # without what selects data sets
write_data "$label.h5" "$label"
named=("$label.h5" --fields "u$label,v$label")
expect 0 data info "${named[@]}"
says stdout '^data runs = '
is_printable
expect 0 data info "$label.h5" --fields absent
says stdout 'cannot be read as trajectories: .*MARK'
is_printable

escaped=$'\n\t"{}\\'
write_data lines.h5 "$escaped"
expect 0 data info lines.h5 --fields "u$escaped"
sed -n '/^data runs = /,$p' stdout > pasted.nsm
sed '/^data runs/d' tiny.nsm >> pasted.nsm
expect 0 check pasted.nsm
says stdout compiled

expect 0 data check "${named[@]}"
says stdout MARK
is_printable

# A data set whose values are the bytes of a file of the user's.
printf 'key!' > private
"$python" -c 'import h5py; h5py.File("peek.h5", "w").create_dataset("u", (1, 2, 2), "u1", external=[("private", 0, 4)])'
expect 0 data info peek.h5
if grep -q '107 101 121' stdout; then fail "another file's bytes were read"; fi
refuses 1 'keeps its values in other, raw files' data convert peek.h5 --fields u --axes n,t,x -o copied.h5

# ---- Scores, which name the fields and the runs

sed 's/points, 1\], t/points, 2], t/; s/Linear(1)/Linear(2)/' tiny.nsm > two.nsm
expect 0 run two.nsm --data "${named[@]}" -D steps=2 --device cpu -o "$name/run" --resume
says stdout ' uMARK'
is_printable
expect 0 compare "$name/run"
says stdout MARK
is_printable

expect 0 eval "$name/run" --data "${named[@]}" --device cpu --json
is_printable
"$python" -c 'import json, os, sys; sys.exit(os.fsencode(sys.argv[1]).decode() != json.load(sys.stdin)["fields"][0]["name"])' \
  "u$label" < stdout || fail "the JSON has another name"

# ---- Pages

markup='</script></title><img src=x onerror=MARK><!--'
printf '# %s\nconst s = "%s"\n' "$markup" "$markup$string" >> "$source_path"
sed -i "2s|^[^,]*|$markup|" "$name/run/log.csv"
sed -i "s|\"uMARK|\"$markup|" "$name/run/metrics.json"
is_page() {
  is_printable
  says stdout 'u003cimg src=x'
  if grep -q '<img src=x' stdout; then fail "a text has become markup"; fi
}
expect 0 dump "$source_path" --format html
is_page
expect 0 compare "$name/run" -o page.html
cp page.html stdout
is_page

# ---- Folders

expect 0 train "$source_path" --device cpu
is_printable
[[ -f $(< stdout) ]] || fail "the model is not where it is said to be"

# Trains until there is a new checkpoint.
go_on() {
  "$nsmc" train tiny.nsm -D steps=1e7 --device cpu -o linked --resume --checkpoint-every 100 > stdout 2> stderr &
  until [[ -e linked/checkpoint.safetensors ]] && ! cmp -s linked/checkpoint.safetensors earlier; do
    kill -0 $! || fail "the run has ended"
    sleep 0.05
  done
  kill $!
  wait $! || true
  cp linked/checkpoint.safetensors earlier
}
go_on
echo precious > mine
ln -sf ../mine linked/log.csv
go_on
[[ $(< mine) == precious ]] || fail "a file was changed outside the folder"
says stderr 'cannot write linked/log.csv'

# ---- An export is the same whatever the model's names and strings

expect 0 train tiny.nsm -D steps=2 --device cpu -o plainly
expect 0 export plainly -o plain_export
expect 0 export out/MARK* -o named_export
is_printable
diff -r plain_export named_export || fail "a user's text has changed the export"

# ---- Memory: on a fine grid, 200 matrices of 6 GB

sed '/^predict/d; s/predict(u0, t), u/net(u0, t), u/' tiny.nsm > square.nsm
cat >> square.nsm <<'END'
predict(u0, t, case) {
  squares = [tanh(einsum("b i c, b j c -> b i j", u0 + i, u0 * case.x)) for i in range(200)]
  product = squares[0]
  for square in [...squares, ...squares] { product = tanh(matmul(product, square)) }
  return net(matmul(product, u0), t)
}
END
expect 0 train square.nsm -D steps=2 --device cpu -o square
refuses 1 'not enough memory on this machine: [0-9.]+.+TiB' export square --grid 40000 -o square_export
[[ ! -e square_export ]] || fail "the refusal came after the folder was made"

# ---- Memory: 1,000 weights of 8 GB

cat > huge.nsm <<'END'
import losses, optimizers
const trained = true
block Wide() { param w: [2e9] = 1 }
model parts = [Wide() for _ in range(1000)]
block Small() { param w: [1] = 1 }
model small = Small()
fn total() = sum(stack([sum(part.w) for part in parts]))
data runs = generate("burgers", nu = 0.05, points = 16, frames = 6, trajectories = 20)
predict(u0, t) = u0 * total()
train(batch = 1, steps = 1) {
  sample u0, t, u from runs.pairs()
  minimize mse(u0 * (total() if trained else small.w), u) with sgd(0.1)
}
END
export NSM_CACHE_DIR=$PWD/untouched
need='not enough memory on this machine: [0-9.]+.+TiB more are needed and .* are free'
refuses 1 "$need" run huge.nsm --device cpu -o huge
refuses 1 "for the prediction, $need" run huge.nsm -D trained=false --device cpu -o huge
refuses 1 "$need" bench huge.nsm --device cpu
refuses 1 "$need" bench huge.nsm --graph predict --device cpu
[[ ! -e untouched/data && ! -e huge ]] || fail "the refusal came after the data was made"
