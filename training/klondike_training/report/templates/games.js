// The table of games, which sorts and filters them and opens one in a replay. Its data comes from
// report/game_table.py. A "list" holds the games of one comparison.

const ROWS_A_PAGE = 12;
const inWords = (reason) => reason.replace("_", " ");
const counted = (number) => number.toLocaleString("en-US");
const signed = (number, unit = "") => `${number < 0 ? "-" : "+"}${unit}${Math.abs(number)}`;

// Returns the frames of a game from its first frame and its moves, which are known to be legal.
// replays/page_data.py writes the same frames for the other replays.
function framesOf(first, moves, draw) {
  const piles = parseFrame(first), { stock, waste, foundations, columns } = piles;
  const text = (pile) => {
    const letters = pile.map(({ card }) => LETTERS[card]).join(""), unseen = pile.filter((each) => each.unseen).length;
    return `${letters.slice(0, unseen)}.${letters.slice(unseen)}`;
  };
  const pileWith = (name) => [waste, ...foundations, ...columns].find((pile) => pile.some(({ card }) => card === cardNamed(name)));
  const play = (move) => {
    if (move === "draw" && !stock.length) return stock.push(...waste.splice(0).reverse());
    if (move === "draw") return waste.push(...stock.splice(-draw).reverse().map(({ card }) => ({ card, unseen: false })));
    const [source, target] = move.split("-"), from = pileWith(source), moving = cardNamed(source);
    const to = { up: foundations[moving & 3], gap: columns.find((pile) => !pile.length) }[target] ?? pileWith(target);
    to.push(...from.splice(from.findIndex(({ card }) => card === moving)));
    if (from.length) from.at(-1).unseen = false;
  };
  return [first, ...moves.map((move) => (play(move), [stock, waste, ...foundations, ...columns].map(text).join(" ")))];
}

// Returns what the status line says beside each frame: the dollars and the pass, if passes are limited.
function scoresOf(frames, moves, passes, dollars) {
  let pass = 1;
  return frames.map((frame, played) => {
    if (!passes) return "";
    if (moves[played - 1] === "draw" && !parseFrame(frames[played - 1]).stock.length) pass++;
    return `Vegas ${signed(dollars[parseFrame(frame).foundations.flat().length], "$")} · pass ${pass} of ${counted(passes)}`;
  });
}

async function unpack(pack) {
  const bytes = Uint8Array.from(atob(pack), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

class GameTable {
  constructor(root) {
    this.data = JSON.parse(root.querySelector("script").textContent);
    this.find = (selector) => root.querySelector(selector);
    this.filters = this.find("form").elements;
    this.order = { key: "cost", sign: -1 };
    this.filters.list.append(...this.data.lists.map(({ title }, index) => new Option(title, index)));
    this.filters.list.parentNode.hidden = this.data.lists.length < 2;
    this.find("form").onsubmit = (event) => event.preventDefault();
    this.find("form").oninput = ({ target }) => (target === this.filters.list ? this.chooseList() : this.select());
    for (const header of root.querySelectorAll("th[data-key]")) header.onclick = () => this.sortBy(header.dataset.key);
    this.find(".earlier").onclick = () => this.showPage(this.page - 1);
    this.find(".later").onclick = () => this.showPage(this.page + 1);
    this.chooseList();
  }

  chooseList() {
    const list = (this.list = this.data.lists[this.filters.list.value]);
    this.games = list.agents.flatMap(({ endings, dollars, figures }, agent) =>
      endings.map((ending, deal) => {
        const [cost, luck, mistakes] = figures[deal] || [], reason = list.reasons[ending];
        const result = dollars?.[deal] ?? Number(reason === "won");
        return { agent, deal, reason, result, verdict: list.verdicts[deal] || undefined, cost, luck, mistakes };
      }),
    );
    const offer = (name, options) => {
      this.filters[name].replaceChildren(new Option("any", ""), ...options.map(([value, text]) => new Option(text, value)));
      this.filters[name].disabled = !options.length;
    };
    const losses = list.reasons.filter((reason) => reason !== "won");
    offer("agent", list.agents.map(({ title }, index) => [index, title]));
    offer("result", [["won", "won"], ["lost", "not won"], ...losses.map((reason) => [reason, `not won: ${inWords(reason)}`])]);
    offer("verdict", [...new Set(list.verdicts)].filter(Boolean).sort().map((verdict) => [verdict, verdict]));
    for (const unit of document.querySelectorAll("#games .unit")) unit.textContent = list.passes ? "dollars" : "points";
    this.find(".held").replaceChildren(...this.heldInWords());
    this.select();
  }

  get heldDeals() {
    return Math.min(this.list.packs.length * this.data.dealsAPack, this.list.deals.length);
  }

  heldInWords() {
    const { deals, dealCount, agents } = this.list, held = this.heldDeals;
    if (held === dealCount) return ["This page holds every one of these games."];
    const listed = held < deals.length ? ` The table also lists those up to the first ${counted(deals.length)}.` : "";
    const holds = `This page holds the games on the first ${counted(held)} of the ${counted(dealCount)} deals.`;
    return [`${holds}${listed} Any other opens with a command such as `, this.commandFor(agents[0], "N"), "."];
  }

  commandFor({ command }, deal) {
    return element("code", "", command ? `${command} --deal ${deal}` : `replay(results.row(agent, ${deal}))`);
  }

  sortBy(key) {
    const startsDownwards = ["cost", "mistakes", "result", "luck"].includes(key);
    this.order = { key, sign: key === this.order.key ? -this.order.sign : startsDownwards ? -1 : 1 };
    this.select();
  }

  // Filters and sorts the games. Those that lack the figure that is sorted by come last.
  select() {
    const [agent, result, verdict, cost, deal] = ["agent", "result", "verdict", "cost", "deal"].map((name) => this.filters[name].value.trim());
    const { key, sign } = this.order, lacks = (game) => game[key] === undefined;
    this.selected = this.games
      .filter((game) => !agent || game.agent === Number(agent))
      .filter((game) => !result || (result === "lost" ? game.reason !== "won" : game.reason === result))
      .filter((game) => !verdict || game.verdict === verdict)
      .filter((game) => !cost || game.cost >= Number(cost))
      .filter((game) => !deal || this.list.deals[game.deal].includes(deal))
      .sort((one, other) => lacks(one) - lacks(other) || sign * ((one[key] > other[key]) - (one[key] < other[key])));
    for (const header of document.querySelectorAll("#games th[data-key]"))
      header.ariaSort = header.dataset.key !== key ? null : sign > 0 ? "ascending" : "descending";
    this.showPage(0);
  }

  showPage(page) {
    const count = this.selected.length, last = Math.max(Math.ceil(count / ROWS_A_PAGE) - 1, 0);
    this.page = Math.min(Math.max(page, 0), last);
    const first = this.page * ROWS_A_PAGE, shown = this.selected.slice(first, first + ROWS_A_PAGE);
    this.find("tbody").replaceChildren(...shown.map((game) => this.rowFor(game)));
    this.find(".count").textContent = count ? `${counted(first + 1)} to ${counted(first + shown.length)} of ${counted(count)}` : "No game matches.";
    // A button that is really disabled would lose the keyboard's focus.
    this.find(".earlier").ariaDisabled = this.page === 0;
    this.find(".later").ariaDisabled = this.page === last;
  }

  dealName({ deal }) {
    return this.list.deals[deal] || `deck ${deal + 1}`;
  }

  rowFor(game) {
    const { title } = this.list.agents[game.agent], isMoney = Boolean(this.list.passes);
    const opener = element("button", "open", this.dealName(game));
    Object.assign(opener, { ariaLabel: `Open ${title} on ${this.dealName(game)}`, onclick: () => this.open(game) });
    const result = isMoney ? signed(game.result, "$") : game.reason === "won" ? "won" : "lost";
    const figures = game.cost === undefined ? ["–", "–", "–"] : [game.cost, signed(game.luck).replace("-", "\u2212"), game.mistakes];
    const cells = [[opener], typeset(result), [game.verdict ?? "–"], ...figures.map((figure) => [figure])];
    return element("tr", "", element("th", "", title), ...cells.map((parts) => element("td", "", ...parts)));
  }

  async open(game) {
    const { list } = this, agent = list.agents[game.agent], number = list.deals[game.deal];
    const heading = element("h3", "", `${agent.title} on ${number ? "deal " : ""}${this.dealName(game)}`);
    const command = this.commandFor(agent, number || "FILE"), shown = element("div", "");
    if (game.deal >= this.heldDeals) {
      shown.append(element("p", "", "This page does not hold that game. It opens with ", command, "."));
      this.find(".opened").replaceChildren(heading, Object.assign(shown, { tabIndex: -1 }));
    } else {
      const note = element("p", "note", "For the agent's ranked moves, the solver's hindsight and a deeper review: ", command);
      const data = await this.replayOf(game, list);
      this.find(".opened").replaceChildren(heading, note, Object.assign(shown, { className: "replay" }));
      new Replay(shown, data);
    }
    shown.focus({ preventScroll: true });
    heading.scrollIntoView();
  }

  // Returns a game in the form that replays/page_data.py gives it.
  async replayOf({ agent, deal, reason, result }, { packs, draw, passes, agents }) {
    const { dealsAPack, dollars } = this.data;
    const [first, games] = (await unpack(packs[Math.floor(deal / dealsAPack)]))[deal % dealsAPack];
    const [letters, review] = games[agent], moves = [...letters].map((letter) => this.data.moves[letter]);
    const frames = framesOf(first, moves, draw), won = reason === "won";
    const length = `${counted(moves.length)} move${moves.length === 1 ? "" : "s"}`;
    const ending = won ? `won in ${length}` : `${passes ? "ended" : "lost"} after ${length} (${inWords(reason)})`;
    const game = {
      label: agents[agent].title, outcome: passes ? `${ending}, ${signed(result, "$")}` : ending,
      won, moves, frames, review, scores: scoresOf(frames, moves, passes, dollars), decisions: {},
    };
    return { draw, drawsAreDecisions: Boolean(passes), games: [game] };
  }
}

for (const root of document.querySelectorAll("#games")) new GameTable(root);
