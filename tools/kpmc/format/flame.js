// SPDX-License-Identifier: GPL-2.0
// Zoom and search for the flame graph. Names are only ever compared, or set as textContent.
"use strict";
{
	const LETTER_WIDTH = 7.3, TEXT_INDENT = 3;
	const svg = document.querySelector(".flame"), fullWidth = svg.viewBox.baseVal.width;
	const tools = document.querySelector(".tools");
	const [input, reset, output] = tools.children;

	// Each frame comes after its caller.
	const frames = new Map(), stack = [];
	for (const g of svg.children) {
		const { name, depth, start, share } = g.dataset;

		stack[depth] = { g, name, start: +start, share: +share, caller: stack[depth - 1] };
		frames.set(g, stack[depth]);
	}

	function place(frame, x, width) {
		const [, rect, text] = frame.g.children, letters = [...frame.name];
		const room = Math.floor((width - 2 * TEXT_INDENT) / LETTER_WIDTH);

		rect.setAttribute("x", x.toFixed(1));
		rect.setAttribute("width", width.toFixed(1));
		text.setAttribute("x", x + TEXT_INDENT);
		if (room < 3)
			text.textContent = "";
		else if (letters.length > room)
			text.textContent = letters.slice(0, room - 1).join("") + "\u2026";
		else
			text.textContent = frame.name;
	}

	// Give the whole width to the frame "top", or to the whole graph if there is none.
	function zoom(top) {
		const start = top ? top.start : 0, scale = fullWidth / (top ? top.share : 1);
		const callers = new Set(), inside = new Set([top]);

		for (let frame = top && top.caller; frame; frame = frame.caller)
			callers.add(frame);
		for (const frame of frames.values()) {
			if (inside.has(frame.caller))
				inside.add(frame);
			if (inside.has(frame))
				place(frame, (frame.start - start) * scale, frame.share * scale);
			else if (callers.has(frame))
				place(frame, 0, fullWidth);
			frame.g.classList.toggle("caller", callers.has(frame));
			frame.g.style.display = inside.has(frame) || callers.has(frame) ? "" : "none";
		}
		reset.disabled = !top;
	}

	// A match inside another match adds nothing to the share.
	function search() {
		const wanted = input.value.toLowerCase(), counted = new Set();
		let matches = 0, share = 0;

		for (const frame of frames.values()) {
			const match = wanted !== "" && frame.name.toLowerCase().includes(wanted);

			frame.g.classList.toggle("match", match);
			matches += match;
			if (match && !counted.has(frame.caller))
				share += frame.share;
			if (match || counted.has(frame.caller))
				counted.add(frame);
		}
		output.textContent = wanted === "" ? "Click a frame to zoom." :
			`${matches} of ${frames.size} frames, ${(100 * share).toFixed(1)}% of the total`;
	}

	svg.addEventListener("click", event => zoom(frames.get(event.target.closest("g"))));
	reset.addEventListener("click", () => zoom());
	document.addEventListener("keydown", event => event.key === "Escape" && zoom());
	input.addEventListener("input", search);
	search();
	tools.hidden = false;
}
