// What a quick command costs beyond starting the program, and what users' plugins add to that.

import { mkdirSync, writeFileSync } from "node:fs";
import { alternate, figure, hyperfine, run, target } from "./measure.ts";
import { until, withSession } from "./pi.ts";

const PLUGINS = 30;
const HELPERS = 27;
const [ROUNDS, RUNS] = [21, 15];

/** 150 lines, with settings, an environment variable, two commands and a handler. */
function source(number: number): string {
  const helper = (at: number) =>
    `function helpers.step${at}(text)
      local words = {}
      for word in text:gmatch("%S+") do words[#words + 1] = word:upper() .. ${at} end
      return table.concat(words, " ")
    end`;
  const command = (name: string) =>
    `pix.command({
      name = "${name}${number}", description = "Do one of the many things that people write plugins for.", tool = true,
      params = { { name = "target", type = "session", positional = true }, { name = "count", type = "integer" } },
      run = function(args) return helpers.step0(args.target or settings.greeting) .. editor end,
    })`;
  return [
    'local settings = pix.settings({ { name = "greeting", default = "hello" } })',
    'local editor = os.getenv("EDITOR") or "vi"',
    "local helpers = {}",
    ...Array.from({ length: HELPERS }, (_, at) => helper(at)),
    command("first"),
    command("second"),
    'pix.on("agent_settled", function() helpers.step1("done") end)',
  ].join("\n");
}

/** Times a command with a config folder of that name, which the running host does not see. */
function timer(folder: string, command: string): () => number {
  return () => {
    process.env.XDG_CONFIG_HOME = process.env.XDG_CACHE_HOME = `${process.cwd()}/${folder}`;
    try {
      return hyperfine(command, RUNS);
    } finally {
      delete process.env.XDG_CONFIG_HOME;
      delete process.env.XDG_CACHE_HOME;
    }
  };
}

export async function commands(): Promise<void> {
  mkdirSync("many/pix/plugins", { recursive: true });
  for (let number = 0; number < PLUGINS; number++) {
    writeFileSync(`many/pix/plugins/plugin${number}.lua`, source(number));
  }
  await withSession(async () => {
    run("pix", "send", "bench", "@stall for ever");
    await until(() => JSON.parse(run("pix", "mail", "bench", "--json"))[0].state === "delivered");
    // Pi redraws its screen for each steer, which on a small machine would be timed along with pix.
    const send = "pix send bench hello --mode follow_up";
    const busy = await alternate(ROUNDS, timer("none", "pix --version"), timer("none", send));
    figure("pix --version", busy.first, "ms");
    figure("pix send to a busy session", busy.second, "ms");
    target("pix sessions --count", hyperfine("pix sessions --count", 300), "ms", "at most", 5);
    for (const command of [
      send,
      "pix --help",
      "pix completions --complete se",
      "pix completions --complete send b",
    ]) {
      const { first, second, ratio } = await alternate(
        ROUNDS,
        timer("none", command),
        timer("many", command),
      );
      figure(command, first, "ms");
      figure(`  with ${PLUGINS} plugins`, second, "ms");
      target("  it takes longer by", ratio, "×", "at most", 1.25);
    }
  });
}

/** What `pix shell-init` adds to a shell's start and first prompt, in a terminal that has an id. */
export async function shell(): Promise<void> {
  const hooks = { bash: "__pix_resume", zsh: "__pix_resume", fish: "emit fish_prompt" };
  for (const [name, hook] of Object.entries(hooks)) {
    const start = (script: string) => () => hyperfine(`env REX_BLOCK=1 ${name} -c '${script}'`, RUNS);
    const bare = name === "fish" ? hook : "true";
    const { first, second } = await alternate(
      ROUNDS,
      start(bare),
      start(`eval "$(pix shell-init ${name})"; ${hook}`),
    );
    target(`it adds to ${name}'s ${first.toFixed(1)} ms`, second - first, "ms", "at most", 3);
    writeFileSync("saved", run("pix", "shell-init", name));
    const saved = await alternate(ROUNDS, start(bare), start(`source ./saved; ${hook}`));
    figure("  from a saved file", saved.second - saved.first, "ms");
  }
}
