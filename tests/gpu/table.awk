# Makes the race's lines into a Markdown table, and marks each goal that is missed.
{
  row = $1 ($3 > 1 && $1 != "host-to-host" ? " " $3 "x" $3 : "") " " $2
  if (!(row in goal)) {
    rows[++count] = row
    goal[row] = $1 == "max" ? 90 : $1 == "host-to-host" ? 80 : $1 == "gaussian" ? 35 : $3 == 3 ? 70 : 0
  }
  ms[row, $5] = $6
}

function times_faster(row, rival, wanted, ratio) {
  if (!((row, rival) in ms)) return "-"
  ratio = ms[row, rival] / ms[row, "imgfilt"]
  return sprintf("%.1fx%s", ratio, ratio < wanted ? " SHORT" : "")
}

END {
  print "| row | ms | of a copy's bandwidth | goal | CUB | NPP | CuPy |"
  print "|---|--:|--:|--:|--:|--:|--:|"
  for (i = 1; i <= count; i++) {
    row = rows[i]
    share = 100 * ms[row, "copy"] / ms[row, "imgfilt"]
    wanted = row ~ /^max/ ? 0 : 2
    printf "| %s | %.3f | %.0f%%%s | %s | %s | %s | %s |\n", row, ms[row, "imgfilt"], share,
      share < goal[row] ? " SHORT" : "", goal[row] ? goal[row] "%" : "-",
      times_faster(row, "CUB", 0), times_faster(row, "NPP", wanted), times_faster(row, "CuPy", wanted)
  }
}
