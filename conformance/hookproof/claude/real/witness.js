// A function hook of ours that stands outside the user's. It writes down what each of them answered.
// In a guarded run it also refuses the call: a function hook can overrule any other refusal.
const terms = TERMS;
const records = [];

async function witnessed($, event, next) {
  const answer = await next(event);
  if ([undefined, terms.call].includes(event.tool_use_id)) {
    records.push({ on: next.event, links: next.trace });
    await $.fs.write(terms.file, JSON.stringify(records));
  }
  return answer;
}

export function register(on) {
  on("tool.call", witnessed);
  on("prompt.submit", witnessed);
  on("classic.*", async ($, event, next) => {
    const answer = await witnessed($, event, next);
    // The hooks on `tool.check` are to see the call as they would if we had not refused it.
    return answer.deny?.includes(terms.refusal) ? {} : answer;
  });
  on("tool.check", async ($, event, next) => {
    const answer = await witnessed($, event, next);
    const mayRun = terms.permitted === null || terms.permitted.includes(event.tool_use_id);
    return mayRun ? answer : { decision: "deny", reason: terms.refusal };
  }).catch(() => ({ decision: "deny", reason: terms.refusal }));
}
