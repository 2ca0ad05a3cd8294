// A "seat" is one game on the page: its board, and beside that the agent's ranked moves, its
// estimates, the review and the solver's hindsight. `played` is always a number of moves from the deal.

function fromTemplate(id) {
  return document.getElementById(id).content.cloneNode(true);
}

class Seat {
  // `goTo(played)` moves the whole replay to that point of this game.
  constructor(game, draw, goTo) {
    Object.assign(this, { game, root: fromTemplate("seat").firstElementChild });
    this.board = new Board(this.find(".felt"), draw);
    this.find(".label").textContent = game.label;
    this.write(".outcome", game.outcome);
    this.find(".outcome").classList.toggle("won", game.won);
    this.root.classList.toggle("ranked", Object.keys(game.decisions).length > 0);
    Object.assign(this.find(".unranked"), { textContent: `No ranked moves: ${game.whyUnranked}.`, hidden: !game.whyUnranked });
    if (game.estimates) this.setUpEstimates(goTo);
    if (game.review) setUpReview(this.find(".review"), game, goTo);
    if (game.hindsight) this.setUpHindsight(goTo);
    this.find(".difference").hidden = !(game.review && game.hindsight?.isSolved);
  }

  find(selector) {
    return this.root.querySelector(selector);
  }

  write(selector, text) {
    this.find(selector).replaceChildren(...typeset(text));
  }

  // Returns how far across the chart of estimates a point of the game lies, from 0 to 100.
  across(played) {
    return (100 * played) / Math.max(this.game.moves.length, 1);
  }

  setUpEstimates(goTo) {
    const { estimates: { points, even, evenText }, moves } = this.game;
    const stairs = points.map(([played, share]) => `H${this.across(played)}V${100 - 100 * share}`);
    const curve = `M0 ${100 - 100 * points[0][1]}${stairs.join("")}H100`;
    this.find(".estimates").hidden = false;
    this.find(".even").setAttribute("d", `M0 ${100 - 100 * even}H100`);
    this.write(".even-text", evenText);
    setProperties(this.find(".even-text"), { "--share": `${100 * even}%` });
    this.find(".curve").setAttribute("d", curve);
    this.find(".area").setAttribute("d", `${curve}V100H0Z`);
    const plot = this.find(".estimates svg");
    plot.onclick = (event) => {
      const box = plot.getBoundingClientRect();
      goTo(Math.round((moves.length * (event.clientX - box.left)) / box.width));
    };
  }

  setUpHindsight(goTo) {
    const { text, turningPoints } = this.game.hindsight;
    this.find(".hindsight").hidden = false;
    this.write(".hindsight .finding", text);
    for (const { played, button } of turningPoints)
      this.find(".hindsight").append(" ", Object.assign(element("button", "", button), { onclick: () => goTo(played) }));
    this.find(".turning").setAttribute("d", turningPoints.map(({ played }) => `M${this.across(played)} 0V100`).join(""));
  }

  // The chart points at the decision that is listed, which skipped draws may put ahead of the board.
  showEstimate(played) {
    const [, share, text] = this.game.estimates?.points.findLast(([index]) => index <= played) ?? [];
    this.find(".now").setAttribute("d", `M${this.across(played)} 0V100`);
    this.find(".dot").setAttribute("d", text ? `M${this.across(played)} ${100 - 100 * share}h0` : "");
    this.write(".reading", text ?? "");
  }

  // Shows what a language model answered for the step from `played` moves to `nextPlayed`, as plain text.
  showAnswers(played, nextPlayed) {
    const until = Math.max(nextPlayed - 1, played), box = this.find(".answers");
    const answers = (this.game.answers ?? []).filter(({ first, last }) => first <= until && last >= played);
    box.hidden = !answers.length;
    box.replaceChildren(...answers.flatMap(({ move, text }) => [
      element("h4", "", element("span", "", ...(move ? ["Answer, played as ", moveInWords(move)] : ["Answer, not played"]))),
      element("blockquote", "", text),
    ]));
  }

  // The board highlights the last move. Before a mistake or a move that hindsight blames, and where two
  // games part, it highlights the next move instead and names it.
  // `parting` is this game's decision there.
  showBoard(played, reveal, parting) {
    const { frames, moves } = this.game, caption = this.find(".decision");
    const mistake = mistakeAt(this.game, played), better = mistake && betterMove(mistake);
    const next = { move: moves[played], before: [] };
    const coming = parting ?? ((mistake || blameAt(this.game, played)) && next);
    caption.hidden = !coming;
    this.find(".instead").hidden = !mistake;
    if (!coming) return this.board.showAfter(frames[played], moves[played - 1], reveal);
    this.board.showBefore(frames[played], coming.move, reveal, better?.move);
    caption.replaceChildren(...(coming.move ? ["Next: ", ...optionInWords(coming)] : ["This game goes no further."]));
    if (!mistake) return;
    this.find(".instead").replaceChildren("Better: ", ...optionInWords(better));
    caption.append(" ", verdictOn(mistake));
  }

  show(played, nextPlayed, reveal, parting) {
    const last = this.game.moves[played - 1], blame = blameAt(this.game, played - 1);
    this.showBoard(played, reveal, parting);
    showReview(this.find(".review"), this.game, played);
    this.showEstimate(showRanking(this.find(".ranking"), this.game, played, nextPlayed));
    this.showAnswers(played, nextPlayed);
    const status = this.find(".status");
    status.replaceChildren(
      ...(last ? [`Move ${played}: `, moveInWords(last)] : ["The deal"]),
      ...(blame ? [" ", blameInWords(blame)] : []),
      ...(this.game.scores[played] ? typeset(` · ${this.game.scores[played]}`) : []),
    );
    this.find(".board").ariaLabel = status.textContent;
  }

  // Scrolls just enough to show the board below `covered` pixels at the top of the window.
  scrollToBoard(covered) {
    const felt = this.find(".felt");
    felt.style.scrollMarginTop = `${covered}px`;
    felt.scrollIntoView({ block: "nearest" });
  }
}
