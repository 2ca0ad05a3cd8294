// What a player does next, and what else it weighed.

const LONGEST_LINE = 6;

function moveInWords(move) {
  const [source, target] = move.split("-");
  const word = (name) => {
    const card = cardNamed(name);
    return card < 0 ? name : element("span", colourOf(card), rankOf(card) + suitOf(card));
  };
  const link = { up: " ", gap: " to a " }[target] ?? " on ";
  return element("span", "move", word(source), ...(target ? [link, word(target)] : []));
}

// The parts of a list of moves, with each run of draws as one.
function movesInWords(moves) {
  const parts = [];
  for (const move of moves) {
    if (move !== "draw") parts.push(moveInWords(move));
    else parts.push(typeof parts.at(-1) === "number" ? parts.pop() + 1 : 1);
  }
  return parts.map((part) => (typeof part === "number" ? `${part} draw${part > 1 ? "s" : ""}` : part));
}

const withCommas = (parts) => parts.flatMap((part) => [", ", part]).slice(1);

// A move, with the moves that have to come before it.
function optionInWords({ move, before }) {
  const aside = (...parts) => element("span", "before", ...parts);
  if (!before.length) return [moveInWords(move)];
  if (before.some((chore) => chore !== "draw"))
    return ["first ", ...withCommas(movesInWords(before)), ", ", aside("then ", moveInWords(move))];
  if (move === "draw") return movesInWords([...before, move]);
  return [moveInWords(move), " ", aside("after ", ...movesInWords(before))];
}

function optionsOf({ moves, chosen }) {
  return moves.map(([move, chores, rating, bar], index) => ({
    move, rating, bar,
    before: chores.flatMap(([chore, count]) => Array(count).fill(chore)),
    played: index === chosen,
  }));
}

// The options behind the step from one frame to the next, each as it would be played from the
// first. Those not taken are left out once the chores of the choice are under way.
function rankingAt({ decisions, moves }, frame, nextFrame) {
  const last = Math.max(nextFrame - 1, frame);
  const taken = Object.keys(decisions).map(Number).findLast((index) => index <= last);
  if (taken === undefined) return { options: [] };
  const decision = decisions[taken], options = optionsOf(decision);
  const choice = options.find(({ played }) => played);
  if (taken + (choice?.before.length ?? 0) < last) return { options: [] };
  if (taken < frame)
    return { ...decision, more: 0, options: [{ ...choice, before: choice.before.slice(frame - taken) }] };
  for (const option of options) option.before.unshift(...moves.slice(frame, taken));
  return { ...decision, options, taken };
}

// Exactly one row is in bold, and it starts with the next move. A move that hindsight blames gets
// its own row. Returns the frame at which the options were weighed.
function showRanking(node, game, frame, nextFrame) {
  const { options, taken = frame, measure = "", more = 0, line = [] } = rankingAt(game, frame, nextFrame);
  const loses = blameAt(game, frame);
  const choice = options.find(({ played }) => played);
  if (nextFrame > frame && (!choice || (loses && choice.before.length))) {
    if (choice) choice.played = false;
    options.unshift({ move: game.moves[nextFrame - 1], before: game.moves.slice(frame, nextFrame - 1), played: true });
  }
  const plan = withCommas(line.slice(0, LONGEST_LINE).map(moveInWords));
  node.querySelector("h4").style.visibility = options.length ? "" : "hidden";
  node.querySelector(".measure").textContent = measure;
  node.querySelector("ol").replaceChildren(...options.map((option) => rowFor(option, option.played && loses)));
  node.querySelector(".line").replaceChildren(
    more ? `${more} more not shown. ` : "",
    ...(plan.length ? ["It plans to go on with ", ...plan, line.length > LONGEST_LINE ? " …" : "."] : []),
  );
  return taken;
}

const blameAt = ({ hindsight }, frame) => hindsight?.turns.find((turn) => turn.frame === frame)?.mark;
const losingMark = (words) => element("span", "mark", `(${words})`);

function rowFor(option, loses) {
  const words = element("span", "option", ...optionInWords(option), ...(loses ? [" ", losingMark(loses)] : []));
  const row = element("li", option.played ? "chosen" : "", words, element("span", "", option.rating ?? ""));
  row.classList.toggle("losing", Boolean(loses));
  setProperties(row, { "--share": `${100 * (option.bar ?? 0)}%` });
  return row;
}
