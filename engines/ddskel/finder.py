from engines.ddskel.card import graph_of as graph_of  # TEMPORARY
