// The HTML report in headless Chromium. `cargo test` has built the programs; CHROMIUM may name the browser.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync, spawnSync } = require("node:child_process");
const { mkdtempSync, rmSync, writeFileSync } = require("node:fs");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { after, test } = require("node:test");
const { chromium } = require("playwright-core");

const PROJECT = join(__dirname, "../..");
const LEASE = join(PROJECT, "examples/lease.tcsp");
const folder = mkdtempSync(join(tmpdir(), "tcsp-"));
const browser = chromium.launch({ executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });

after(async () => {
  await (await browser).close();
  rmSync(folder, { recursive: true });
});

/** Opens the report of a command. Any error, dialog or request is noted in `trouble`. @param {string[]} words */
async function open(...words) {
  spawnSync(join(PROJECT, "target/debug/tcsp"), [words[0], "--report", "page.html", ...words.slice(1)], { cwd: folder });
  const page = await (await browser).newPage();
  /** @type {string[]} */
  const trouble = [];
  page.on("pageerror", (error) => trouble.push(error.message));
  page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
  page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().endsWith("page.html") || trouble.push(request.url()));
  await page.goto(`file://${folder}/page.html`);
  return { page, trouble };
}

/** The columns of the first timeline in which a row has this colour. @param {import("playwright-core").Page} page @param {number} y @param {string} colour */
function columns(page, y, colour) {
  return page.evaluate(async ({ y, colour }) => {
    await new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
    const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
    const row = canvas.getContext("2d")?.getImageData(0, y, canvas.width, 1).data ?? [];
    return [...Array(canvas.width).keys()].filter((x) => [0, 1, 2].map((part) => row[4 * x + part]).join() === colour);
  }, { y, colour });
}

const OUTPUT_WINDOW = "159,223,176";
const VIOLATION = "207,34,46";
/** A row inside the shading of a lane. @param {number} lane */
const row = (lane) => 24 + 34 * lane + 16;

test("a late output is drawn after its window", async () => {
  const { page, trouble } = await open("test", LEASE, "Lease", "--seed", "1", "--", join(PROJECT, "target/debug/examples/lease"), "--fault", "slow-grant");
  const window = await columns(page, row(3), OUTPUT_WINDOW);
  const ring = await columns(page, row(3) + 7, VIOLATION);
  const [start, end, late] = [window[0], window.at(-1) ?? 0, (ring[0] + (ring.at(-1) ?? 0)) / 2];
  assert.ok(Math.abs((late - start) / (end - start) - 250 / 200) < 0.02, `${start} ${end} ${late}`);
  await page.locator("canvas").first().hover({ position: { x: late, y: row(3) + 7 } });
  assert.match((await page.locator("output").first().textContent()) ?? "", /^granted\.\d at 250 ms$/);
  await page.locator("canvas").first().hover({ position: { x: (start + end) / 2, y: row(3) } });
  assert.equal(await page.locator("output").first().textContent(), "granted is allowed from 0 to 200 ms");
  await page.getByText("Zoom out").first().click();
  assert.ok((await columns(page, row(3), OUTPUT_WINDOW)).length < window.length / 2);
  assert.deepEqual(trouble, []);
});

test("all of 100,000 steps are drawn, on either axis", async () => {
  const { page, trouble } = await open("test", LEASE, "Lease", "--against", "Lease", "--steps", "100000", "--seed", "1");
  for (const control of ["Even steps", "Even steps"]) {
    await page.getByText(control).click();
    await page.getByText("All", { exact: true }).click();
    assert.ok((await columns(page, row(3), OUTPUT_WINDOW)).length > 700);
  }
  assert.deepEqual(trouble, []);
});

test("markup in a name, an event or a message stays text", async () => {
  const [attack, name] = ["</script><script>alert(1)</script><img src=x onerror=alert(2)>", "<img src=y>.tcsp"];
  writeFileSync(join(folder, name), `-- ${attack}\noutput channel say : Seq(Char)\nSpec = WAIT(5) ; say."<!--<script>" -> STOP\n`);
  const adapter = `echo '${attack}' >&2; echo @ready virtual; read -r _; echo '@after 0 say."${attack}"'; cat > /dev/null`;
  const { page, trouble } = await open("test", name, "Spec", "--no-shrink", "--", "sh", "-c", adapter);
  assert.ok((await columns(page, 2, VIOLATION)).length > 100);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script:not([type])").count(), 1);
  assert.ok((await page.locator("h1").textContent())?.includes(name));
  assert.ok((await page.locator(".result > summary").textContent())?.includes(attack));
  assert.ok((await page.locator(".result pre").textContent())?.includes(`standard error:\n     ${attack}`));
  assert.deepEqual(trouble, []);
});
