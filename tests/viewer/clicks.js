// A walk through the page of tiny.nsm, after checks.js.
check(
  byId("title").textContent === EXPECTED.title && !document.querySelector("img"),
  "the file's name is text",
);
check(
  boxSaying("▾ model") && boxSaying("▸ mix") && boxSaying("tanh") && !boxSaying("convolution"),
  "only the model is open",
);

const before = boxSaying("mix").getBoundingClientRect();
pointAt(boxSaying("mix"));
check(Math.abs(boxSaying("▾ mix").getBoundingClientRect().top - before.top) < 1, "a block opens where it is");
check(panel().includes("44parameters"), "a block counts its parameters");
pointAt(boxSaying("convolution"));
check(
  panel().includes("y = correlate(x, taps") && panel().includes("[8, 16, 4]"),
  "an operation has its line and its shape",
);
check(panel().includes("# </script><img src=x>"), "the user's line is shown, as text");
pointAt(boxSaying("mix"));
check(!boxSaying("convolution"), "a block closes again");

press("Backward");
check(
  boxSaying("▸ mix") && !boxSaying("tanh") && !boxSaying("input.u"),
  "the backward pass has its own operations",
);
press("Optimiser");
check(
  itemsIn(state.top).every((item) => instanceOf(item) || item.subtitle === "[]"),
  "only scalars serve no one weight",
);
pointAt(boxSaying("mix"));
pointAt(boxSaying("weight"));
check(boxSaying("new weight"), "the optimiser's work is under the weight that it updates");

press("Fused kernels");
press("Forward");
byId("search").value = "convolution";
byId("search").dispatchEvent(new Event("input"));
click(byId("details").querySelector(".link"));
const kernel = document.querySelector(".box.selected"),
  stage = byId("picture").getBoundingClientRect();
const { x, y } = kernel.getBoundingClientRect();
check(x > stage.left && x < stage.right && y > stage.top && y < stage.bottom, "what was found is in sight");
press("Collapse");
check(!document.querySelector(".box.selected"), "Collapse closes the blocks");

const convolution = LAUNCHES.items.find((launch) => launch.title.includes("convolution"));
show(convolution);
pointAt(convolution.element);
check(
  convolution.flops >= 2 * 8 * 16 * 4 * 5 * 2 && panel().includes(withPrefix(convolution.flops, "FLOP")),
  "a kernel has its FLOPs",
);
check(
  panel().includes("y = correlate(x, taps") &&
    panel().includes(convolution.writes.find(({ shape }) => shape).shape),
  "its lines and its shapes",
);
check(byId("code").textContent === PROGRAM.kernels[convolution.kernel].source, "and its code");
check(
  byId("code").textContent.includes("__global__") === (EXPECTED.device === "cuda"),
  "which is for the device",
);

const saved = new DOMParser().parseFromString(pictureAsSvg(), "image/svg+xml");
check(
  saved.querySelectorAll(".box").length === boxes().length && saved.querySelector("style"),
  "the saved picture is whole",
);

press("Memory");
const buffers = document.querySelectorAll("#picture .buffer");
check(buffers.length === temporaries().length, "every buffer is drawn");
click(buffers[0]);
check(panel().includes("Written by"), "a buffer names its writer");
click(byId("details").querySelector(".amounts .link"));
check(byId("code") && document.querySelector(".kernel.selected"), "which leads to the kernel");
