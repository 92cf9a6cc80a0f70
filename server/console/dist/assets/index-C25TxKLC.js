import{al as r}from"./index-DB0piONK.js";var o=r();export{o as r};
