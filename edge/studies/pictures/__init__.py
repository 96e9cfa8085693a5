"""The pictures of a study's steps and postures: from its footage, or else drawn."""
