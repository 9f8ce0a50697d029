// The avatar programs that are sent to, each with its steps and whether packets go out.
import { element, keepChildren, make, notify, offer, sentence, write } from "../dom.js";

const PROTOCOLS = { vmc: "VMC", openseeface: "OpenSeeFace", ifacialmocap: "iFacialMocap", livelink: "Live Link Face" };

function flowOf({ trouble, flowing, packets }) {
  if (trouble) return [sentence(trouble), "warning"];
  return flowing
    ? [`Packets are going out: ${packets.toLocaleString("en")} so far`, "good"]
    : ["No packets are going out", ""];
}

export function createPrograms(daemon, programs) {
  const [choice, address] = [element("program"), element("address")];
  const titleOf = ({ program, protocol }) => programs[program]?.title ?? PROTOCOLS[protocol] ?? protocol;
  const sendTo = (send) => daemon.command({ command: "set", settings: { send } });
  const targets = () => daemon.status.sending.map(({ target }) => target);

  const named = Object.entries(programs).map(([name, { title }]) => [name, title]);
  offer(
    choice,
    [...named, ...Object.entries(PROTOCOLS).map(([name, title]) => [name, `Another, by ${title}`])],
    named[0][0],
  );
  choice.onchange = () =>
    (address.placeholder = `127.0.0.1${programs[choice.value] ? `:${programs[choice.value].port}` : ""}`);
  choice.onchange();

  element("add-program").onsubmit = async (event) => {
    event.preventDefault();
    const [typed, before] = [address.value.trim(), targets()];
    const target = typed ? `${choice.value}=${typed}` : choice.value;
    if (!(await sendTo([...new Set([...before, target])]))) return;
    address.value = "";
    // One receiver is sent to once, however it is named.
    if (!targets().includes(target) && (await sendTo(before)))
      notify("Another program in the list has that address. Remove it, or give this one another port.", true);
  };
  element("vmc-expressions").onchange = ({ target }) =>
    daemon.adjust({ outputs: { vmc: { expressions: target.value } } });

  function createItem(receiver) {
    const [title, program] = [titleOf(receiver), programs[receiver.program]];
    const port = receiver.address.split(":").pop();
    const steps = program?.steps ?? [`Let the program receive ${title} on port {port}.`];
    const remove = async () =>
      (await sendTo(targets().filter((target) => target !== receiver.target))) && choice.focus();
    return make(
      "li",
      {},
      make("h3", {}, `${title} `, make("span", { className: "muted" }, receiver.address)),
      make("p", { className: "flow" }),
      make("button", { ariaLabel: `Remove ${title}`, onclick: remove }, "Remove"),
      make("ol", {}, ...steps.map((step) => make("li", {}, step.replace("{port}", port)))),
      make(
        "p",
        { className: "muted untried", hidden: !program },
        program?.ran ? `Tried with ${program.ran}, but not through its menus.` : "These steps were read up, and not tried with the program itself.",
      ),
    );
  }

  function showStatus({ sending, settings }) {
    const keys = sending.map(({ target, address }) => `${target} ${address}`);
    const items = keepChildren(element("programs"), keys, (_, index) => createItem(sending[index]));
    items.forEach((item, index) => write(item.querySelector(".flow"), ...flowOf(sending[index])));
    element("no-programs").hidden = sending.length > 0;
    element("vmc").hidden = !sending.some(({ protocol }) => protocol === "vmc");
    const [expressions, present] = [element("vmc-expressions"), settings.outputs.vmc.expressions];
    if (expressions.value !== present) expressions.value = present;
    const tone = sending.some(({ trouble }) => trouble)
      ? "warning"
      : sending.some(({ flowing }) => flowing)
        ? "good"
        : "";
    write(element("programs-summary"), sending.map(titleOf).join(", ") || "None yet", tone);
  }

  return { showStatus };
}
