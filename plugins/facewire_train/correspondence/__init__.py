"""Learning where one picture's marks lie in other pictures (Saragih 2008, chapter 3 and appendix B)."""
